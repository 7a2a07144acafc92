"""What a numeric sensor read, beside what it should have. Only a reading of the present step has anything expected."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress

from stream.assess import IGNORED, Channel
from stream.explain.inquiry import Inquiry
from stream.explain.types import Answer, Measurement
from stream.messages.rejection import Rejection


def measurements(inquiry: Inquiry, reports: Sequence[Channel]) -> dict[Channel, Measurement]:
    beliefs = inquiry.pir.beliefs
    found = {each: Measurement(value=each.value, expected=None) for each in reports}
    present = [each for each in reports if beliefs.report(each.key) is each]
    expected = beliefs.expected({each.variable: None for each in present})
    for report in present:
        if usual := expected.get(report.variable):
            found[report]["expected"] = {"mean": usual.mean, "sd": usual.sd}
    return found


def add_if_not(inquiry: Inquiry, found: dict[Channel, Measurement], answer: Answer, telling: Sequence[Channel]) -> None:
    """What each should read were the answer wrong. The `telling` readings are left out, or they would vouch for it."""
    beliefs, smoother, cluster_of = inquiry.pir.beliefs, inquiry.smoother, inquiry.number_costs.cluster_of
    if not (present := [report for report, each in found.items() if each["expected"]]):
        return
    state = inquiry.model.names[answer["variable"]].states.index(answer["state"])
    with (
        suppress(Rejection),
        smoother.without_present({each.key for each in telling}) if smoother else nullcontext(),
        beliefs.supposing({each.key: IGNORED for each in telling}),
        inquiry.supposing_not(answer["variable"], state),
    ):
        # A sensor that has drifted is near its own average, so where its level counts the average is left out.
        levels = {each.variable: None for each in present if cluster_of[each.variable].level_weight}
        expected = beliefs.expected({each.variable: None for each in present}) | beliefs.expected(levels, by_level=True)
        for report in present:
            if other := expected.get(report.variable):
                found[report]["if_not"] = {"mean": other.mean, "sd": other.sd}
