"""Levels over many reports: they settle, they are undone with their reports, and how far their order matters."""

from itertools import count, permutations
from random import Random

import pytest

from stream.assess import Assessor
from stream.assess.revision.disputes import MOST_RIVALS
from stream.assess.revision.reinstatement import CALM_REPORTS
from stream.assess.revision.surprises import REVIEWED
from stream.model import parse_model
from tests.core import brute_force as oracle
from tests.core import cases

_numbers = count(1)


class Question:
    """One PIR, which is stored and restored after every report."""

    def __init__(self, assessor):
        self.assessor, self.pir = assessor, f"{next(iter(assessor.models))}/{next(_numbers)}"
        self.update = {}

    def post(self, **report):
        """Its revisions."""
        events = self.assessor.post(report | {"pir": self.pir, "time": oracle.START + next(_numbers)})
        if events[-1]["type"] == "belief-update":
            self.update = events[-1]
            assert self.assessor.restore(self.pir, self.assessor.save(self.pir)) == []
        return [event for event in events if event["type"] == "revised-default"]

    def says(self, source, variable, state, **more):
        return self.post(source=source, variable=variable, state=state, **more)

    def retracts(self, source, variable):
        return self.post(source=source, variable=variable, retract=True)

    @property
    def levels(self):
        return oracle.levels_in(self.update)

    @property
    def discounted(self):
        return {source for (source, _), level in self.levels.items() if level == "discounted"}


def disputed():
    question = Question(cases.assessor("vessel"))
    question.says("radar", "Meeting", "yes")
    question.says("patrol", "Meeting", "no")
    assert question.discounted == {"radar", "patrol"}
    return question


def triggers(revisions):
    return [revision["trigger"] for revision in revisions]


@pytest.mark.parametrize("since", [("patrol", "no"), ("patrol", "yes"), ("radar", "no"), ("radar", "yes")])
def test_a_retraction_ends_a_dispute_whatever_either_side_has_said_since(since):
    question = disputed()
    for _ in range(3):
        question.says(since[0], "Meeting", since[1])
    assert triggers(question.retracts("patrol", "Meeting")) == ["reinstated"]
    assert question.levels == {}


@pytest.mark.parametrize("order", [1, -1])
def test_a_crowd_returns_when_the_last_of_another_is_retracted(order):
    question, crowd = Question(cases.assessor("vessel")), range(3 * MOST_RIVALS)
    for side, state in [("right", "yes"), ("wrong", "no")]:
        for n in crowd:
            question.says(f"{side}{n}", "Meeting", state)
    for n in crowd[::order]:
        assert question.discounted >= {f"right{n}" for n in crowd}
        assert triggers(question.retracts(f"wrong{n}", "Meeting")) == ["reinstated"]
    assert question.levels == {}


def test_a_retraction_leaves_other_disputes_alone():
    question = disputed()
    question.says("ais", "Gap", "yes")
    question.says("patrol", "Gap", "no")
    question.says("patrol", "Gap", "yes")
    question.says("drone", "Gap", "yes")
    assert question.retracts("drone", "Gap") == []
    question.retracts("patrol", "Meeting")
    assert set(question.levels) == {("ais", "Gap"), ("patrol", "Gap")}


def test_an_expiry_is_no_admission_of_a_mistake():
    question = Question(cases.assessor("vessel", "sources: {patrol: {ttl: 2s}}"))
    question.says("radar", "Meeting", "yes")
    question.says("patrol", "Meeting", "no")
    for _ in range(5):
        question.says("ais", "Gap", "yes")
    assert "radar" in question.discounted


RULED = """
variables: {Game: {states: [yes, no]}, Commentary: {states: [yes, no]}}
rules: [{if: {Commentary: yes}, then: {Game: yes}}]
"""


@pytest.mark.parametrize("through", ["tables", "rules"])
def test_neither_side_returns_while_a_dispute_between_variables_stands(through):
    question = Question(cases.assessor("match") if through == "tables" else Assessor(parse_model(RULED)))
    question.says("radio", "Commentary", "yes")
    question.says("web", "Commentary", "yes")
    question.says("steward", "Game", "no")
    question.retracts("radio", "Commentary")
    assert question.discounted == {"web", "steward"}
    assert triggers(question.retracts("web", "Commentary")) == ["reinstated"]
    assert question.levels == {}


def test_a_default_gives_way_again_to_a_source_that_returns():
    question = Question(cases.assessor("match", "defaults: {Rain: absent}"))
    question.says("gauge", "Rain", "present")
    question.says("window", "Rain", "absent")
    question.retracts("window", "Rain")
    assert question.levels == {(None, "Rain"): "retracted"}
    assert question.update["probabilities"]["Rain"]["present"] == 1


def test_ignoring_a_channel_ends_its_dispute_until_it_is_released():
    question = disputed()
    assert triggers(question.post(source="patrol", variable="Meeting", level="ignored")) == ["override", "reinstated"]
    assert question.levels == {("patrol", "Meeting"): "ignored"}
    question.post(source="patrol", variable="Meeting", level="auto")
    assert question.discounted == {"radar", "patrol"}


def test_a_pin_outlasts_a_dispute():
    question = disputed()
    question.post(source="radar", variable="Meeting", level="discounted")
    question.retracts("patrol", "Meeting")
    assert question.discounted == {"radar"}
    question.post(source="radar", variable="Meeting", level="auto")
    assert question.levels == {}


DOUBTED = {(None, "Sensor"): "retracted"}


@pytest.mark.parametrize("confidence", [0.7, 0.8, 0.9, 1])
def test_the_sensor_is_doubted_in_any_order_and_until_it_is_cleared(confidence):
    """A weak image is no surprise itself, but it makes one of the signal."""
    assessor = cases.assessor("vehicle")
    for reports in permutations([("Signal", "yes", 1), ("Image", "no", confidence)]):
        question = Question(assessor)
        for variable, state, sure in reports:
            question.says(variable, variable, state, confidence=sure)
        for variable, state, sure in reports * 2:
            assert question.levels == DOUBTED
            assert question.says(variable, variable, state, confidence=sure) == []
        assert triggers(question.says("Image", "Image", "yes")) == ["reinstated"]


def test_an_old_surprise_is_explained_when_ordinary_reports_come_to_overturn_a_default():
    more = "defaults: {Rain: {held: [0.1, 0.9], reversed: [0.9, 0.1]}}\nlimits: {distance: 0.9}"
    question = Question(cases.assessor("match", more))
    question.says("radio", "Commentary", "no")
    for n in range(REVIEWED + 1):
        question.says(f"fan{n}", "Injury", "no", confidence=0.51)
    question.says("bus", "Transport", "no", confidence=0.55)
    assert question.levels == {}
    question.says("bus", "Transport", "no", confidence=0.7)
    assert not question.update["readings"][0]["surprising"]
    assert question.levels == {(None, "Rain"): "reversed"}


def random_case(seed):
    random = Random(seed)
    model = oracle.tangled_model(random)
    reports = oracle.standing_reports(random, model)
    earlier = [*oracle.random_feed(random, model, random.choice([0, 8]), 0.4)]
    return Assessor(parse_model(oracle.text(model))), [report | {"id": None} for report in earlier], reports


FLAPPED = [1839]
KEPT_A_REVISION = [44, 74, 75, 124, 134, 142]
each_seed = pytest.mark.parametrize("seed", [*range(20), *FLAPPED, *KEPT_A_REVISION])


@each_seed
def test_a_steady_feed_stops_revising(seed):
    assessor, earlier, reports = random_case(seed)
    question = Question(assessor)
    for report in earlier + reports * 3:
        question.post(**report)
    for report in reports * (CALM_REPORTS + 3 if question.discounted else 0):
        question.post(**report)
    assert [revision for report in reports * 3 for revision in question.post(**report)] == []


@each_seed
def test_with_every_report_retracted_the_levels_are_those_of_a_new_pir(seed):
    assessor, earlier, reports = random_case(seed)
    question, new = Question(assessor), Question(assessor)
    for report in earlier + reports:
        question.post(**report)
    for report in earlier + reports:
        question.retracts(report["source"], report["variable"])
    new.retracts("a", "V0")
    assert question.levels == new.levels
