"""A PIR's explanation, put together from its parts."""

from collections.abc import Sequence
from copy import deepcopy

from stream.assess import Assessor
from stream.explain.effects import answers
from stream.explain.environments import Environments
from stream.explain.forecasts import forecast_of
from stream.explain.impossibilities import impossibilities
from stream.explain.inquiry import Inquiry
from stream.explain.joint import most_probable
from stream.explain.onsets import add_onsets
from stream.explain.questions import questions
from stream.explain.surprises import surprises
from stream.explain.types import Explanation
from stream.explain.weights import add_weights
from stream.messages.times import format_time

MAX_VARIABLES = 50


def explain(
    assessor: Assessor, pir: str, variables: Sequence[str] | None = None, ahead: str | None = None
) -> Explanation:
    """Why the PIR believes what it does of these variables, by default the watched ones. It changes nothing.

    With `ahead`, a duration such as `2h`, it also tells what is expected then.
    """
    inquiry = Inquiry(assessor, pir, variables)
    if len(inquiry.variables) > MAX_VARIABLES:
        inquiry.cut_short.append(
            f"Only the first {MAX_VARIABLES} of {len(inquiry.variables):,} variables are explained. Name any others."
        )
        del inquiry.variables[MAX_VARIABLES:]
    expected = None if ahead is None else forecast_of(inquiry, ahead)
    view, environments = inquiry.pir, Environments(inquiry)
    nogoods = environments.nogoods() + impossibilities(inquiry)
    environments.add_labels(answered := answers(inquiry))
    add_weights(inquiry, answered)
    add_onsets(inquiry, answered)
    explanation: Explanation = {
        "pir": pir,
        "model": inquiry.model.digest,
        "time": format_time(view.time),
        "sequence": view.sequence,
        "conflict": view.beliefs.conflict(),
        "standing": view.standing(),
        "revised": view.revised(),
        "firing": view.firing(),
        "no_data": view.lacking_data(),
        "answers": answered,
        "revisions": deepcopy([*view.revisions()]),
        "nogoods": nogoods,
        "surprises": surprises(inquiry),
        "questions": questions(inquiry),
        "most_probable": most_probable(inquiry),
        "cut_short": inquiry.cut_short,
    }
    if diagnosis := view.diagnosis():
        explanation["diagnosis"] = diagnosis
    if inquiry.estimated:
        explanation["estimates"] = view.estimates(inquiry.estimated)
    if smoother := inquiry.smoother:
        explanation["step"] = {
            "start": format_time(smoother.timing.start_of(smoother.present)),
            "reports": [each.id for each in inquiry.counting],
        }
    if expected:
        explanation["forecast"] = expected
    return explanation
