"""What a numeric sensor read, beside what it should have."""

from collections.abc import Iterable
from contextlib import suppress

from stream.assess import Channel, Key
from stream.explain.inquiry import Inquiry
from stream.explain.types import Answer, Measurement
from stream.messages.rejection import Rejection


def readings(inquiry: Inquiry, reports: Iterable[Channel], answer: Answer | None = None) -> dict[Key, Measurement]:
    """Of those that are on numbers. Only one that counts in the present step has anything expected of it."""
    beliefs, numeric = inquiry.pir.beliefs, [each for each in reports if each.address.variable.gaussian]
    present = dict.fromkeys(each.variable for each in numeric if beliefs.report(each.key) is each)
    expected, if_not = beliefs.expected(present), {}
    if answer and present:
        state = inquiry.model.names[answer["variable"]].states.index(answer["state"])
        with suppress(Rejection), inquiry.supposing_not(answer["variable"], state):
            # A sensor that has drifted is near its own average, so where its level counts the average is left out.
            levels = {name: None for name in present if inquiry.number_costs.cluster_of[name].level_weight}
            if_not = beliefs.expected(present) | beliefs.expected(levels, by_level=True)

    found: dict[Key, Measurement] = {}
    for report in numeric:
        measurement = found[report.key] = Measurement(value=report.value, expected=None)
        if beliefs.report(report.key) is report:
            if usual := expected.get(report.variable):
                measurement["expected"] = {"mean": usual.mean, "sd": usual.sd}
            if other := if_not.get(report.variable):
                measurement["if_not"] = {"mean": other.mean, "sd": other.sd}
    return found
