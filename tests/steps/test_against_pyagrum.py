"""The present answer is that of the unrolled network, however the past was put right."""

import json
from random import Random

import pytest

from stream.assess import Assessor
from stream.model import parse_model
from tests.steps import unrolled


@pytest.mark.parametrize("seed", range(24))
def test_shuffled_corrected_and_retracted_reports_give_the_unrolled_networks_answer(seed):
    random = Random(seed)
    model, changing = unrolled.random_model(random)
    assessor, truth = Assessor(parse_model(json.dumps(model))), unrolled.Truth(model, changing)
    for n, report in enumerate(unrolled.random_feed(random, model, changing, 40)):
        *_, event = assessor.post(report)
        assert (event["type"] == "belief-update") == truth.take(report), (report, event)
        if event["type"] == "belief-update" and n % 3 == seed % 3:
            for name, expected in truth.probabilities().items():
                assert [*event["probabilities"][name].values()] == pytest.approx(expected, abs=1e-7), (report, name)
        if seed % 2 and assessor.pirs:
            assessor.restore("model", assessor.save("model"))
