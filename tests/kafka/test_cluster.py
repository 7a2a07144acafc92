"""Three brokers, which is slow. Run with `-m cluster`."""

import signal
import time

import pytest

from tests.broker import ThreeBrokers
from tests.kafka import pumps
from tests.kafka.chaos import chaos, is_exact
from tests.kafka.site import Site, by_pir, eventually, replay
from tests.shared import require

pytestmark = pytest.mark.cluster


@pytest.fixture(autouse=True)
def programs():
    for program in ("java", "mvn", "kcat"):
        require(program)


def test_a_worker_goes_on_while_each_broker_in_turn_hangs(tmp_path):
    reports = pumps.reports(400, 20)
    with ThreeBrokers() as cluster, Site(cluster.address, tmp_path) as site:
        model = site.write("pump.yaml", pumps.MODEL)
        worker = site.serve(model, "--lateness", "1d").ready()
        assert {len(each["replicas"]) for each in site.partitions()} == {3}
        for number, broker in enumerate([None, *cluster.brokers]):
            eventually(site.in_sync)
            site.broker = ",".join(each.address for each in cluster.brokers if each is not broker)
            if broker:
                broker.process.send_signal(signal.SIGSTOP)
            began = time.monotonic()
            site.produce("reports", [(each["pir"], each) for each in reports[100 * number : 100 * (number + 1)]])
            eventually(lambda number=number: worker.metric("reports_total") == 100 * (number + 1))
            print(f"Assessed {time.monotonic() - began:.0f} s after broker {number} hung.")
            if broker:
                assert f"{broker.address} has not answered" in worker.log
                broker.process.send_signal(signal.SIGCONT)
        assert by_pir(site.events()) == by_pir(replay(model, site.write("log.jsonl", reports)))


def test_brokers_that_hang_and_are_killed_change_no_event(tmp_path):
    [counts] = chaos(tmp_path, 12_000, 200, [0], ThreeBrokers)
    print(counts)
    assert is_exact(counts), counts
