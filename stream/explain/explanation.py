"""A PIR's explanation, put together from its parts."""

from collections.abc import Sequence
from copy import deepcopy

from stream.assess import Assessor
from stream.explain.effects import answers
from stream.explain.environments import Environments
from stream.explain.impossibilities import impossibilities
from stream.explain.inquiry import Inquiry
from stream.explain.questions import questions
from stream.explain.surprises import surprises
from stream.explain.types import Explanation, Joint
from stream.messages.times import format_time
from stream.network import rounded

MAX_VARIABLES = 50


def explain(assessor: Assessor, pir: str, variables: Sequence[str] | None = None) -> Explanation:
    """Why the PIR believes what it does of these variables, by default the watched ones. It changes nothing."""
    inquiry = Inquiry(assessor, pir, variables)
    if len(inquiry.variables) > MAX_VARIABLES:
        inquiry.cut_short.append(
            f"Only the first {MAX_VARIABLES} of {len(inquiry.variables):,} variables are explained. Name any others."
        )
        del inquiry.variables[MAX_VARIABLES:]
    view, environments = inquiry.pir, Environments(inquiry)
    nogoods = environments.nogoods() + impossibilities(inquiry)
    environments.add_labels(answered := answers(inquiry))
    return {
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
        "most_probable": _most_probable(inquiry),
        "cut_short": inquiry.cut_short,
    }


def _most_probable(inquiry: Inquiry) -> Joint | None:
    network = inquiry.model.network
    if not network or (best := inquiry.pir.beliefs.most_probable()) is None:
        return None
    states, probability = best
    return {
        "states": {name: network[name].states[states[name]] for name in network},
        "probability": rounded(probability),
    }
