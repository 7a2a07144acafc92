"""A model with steps, through `serve --state`."""

import json

from tests.http.service import on_file
from tests.kafka.site import by_pir, replay
from tests.steps import hosts


def test_a_kill_and_a_change_of_model_give_the_events_of_replay_and_the_api(tmp_path):
    reports, model, log = hosts.reports(450, 3), tmp_path / "host.yaml", tmp_path / "log.jsonl"
    for text, part in ((hosts.MODEL, reports[:150]), (hosts.MODEL, reports[150:300]), (hosts.CHANGED, reports[300:])):
        model.write_text(text)
        with on_file(tmp_path, "--lateness", "1d", model=model) as service:
            assert service.post(part) == {"accepted": 150, "rejected": []}
            histories = [service.get(f"/history/host/{pir}?limit=5000")["events"] for pir in range(3)]
            graph = service.get("/models/host")
    served = by_pir(event for history in histories for event in history)
    assert served == by_pir(hosts.across_a_change(reports[:300], reports[300:]))
    assert {"timer", "retraction", "model", "threshold"} <= {event["cause"] for event in served["host/0"]}

    model.write_text(hosts.MODEL)
    log.write_text("".join(json.dumps(report) + "\n" for report in reports[:300]))
    replayed = by_pir(replay(model, log))
    assert {pir: events[: len(replayed[pir])] for pir, events in served.items()} == replayed

    assert (graph["step"], graph["rewind"]) == (3, 18)
    changing = {node["name"]: node["previous"] for node in graph["nodes"] if node["changes"]}
    assert changing == {"Compromised": ["Compromised"], "IDS": [], "Login": [], "Port": []}
