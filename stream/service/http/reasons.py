"""Why a PIR's answer is what it is, and what it would be otherwise. Nothing here changes the PIR."""

from functools import partial
from threading import Event
from time import monotonic
from typing import Annotated, Any, Literal, NotRequired

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from stream import explain
from stream.assess import Assessor
from stream.messages.events import Estimate, Support, documented
from stream.service.http.exchange import Asked, answer, body, query
from stream.service.http.study import STUDY, WHAT_IFS

WHAT_IF_SECONDS = 30


class BeliefsQuery(Asked):
    ahead: str | None = None
    """In a model with steps, a duration such as `2h`: what is expected that long after the PIR's clock."""


class ExplainQuery(BeliefsQuery):
    variable: str | None = None
    """The one variable to explain, watched or not. By default, all that are watched."""
    format: Literal["json", "text"] = "json"
    """`text` gives a briefing."""


class Supposition(Asked):
    reports: Annotated[list[dict[str, Any]], Field(min_length=1)]
    """Reports or overrides, which need no `pir` and no `time`."""


@documented
class AllBeliefs(TypedDict):
    probabilities: dict[str, dict[str, float]]
    """Every variable in the network."""
    support: dict[str, dict[str, Support]]
    """Every other variable with states, and every token set."""
    estimates: NotRequired[dict[str, Estimate]]
    """Every numeric variable: its reading, or else what the other reports imply."""
    expected: NotRequired[dict[str, Estimate]]
    """What each of those should read, given every report but its own. Not with `ahead`."""
    time: NotRequired[str]
    """With `ahead`, the time that they are for."""


async def explain_pir(request: web.Request) -> web.Response:
    """Explain a PIR's answer, its revisions, which reports disagree, and what to find out next."""
    asked = query(request, ExplainQuery)
    variables = None if asked.variable is None else [asked.variable]
    explanation = await request.app[STUDY].ask(
        request, partial(explain.explain, variables=variables, ahead=asked.ahead)
    )
    return web.Response(text=explain.briefing(explanation)) if asked.format == "text" else answer(explanation)


async def ask_what_if(request: web.Request) -> web.Response:
    """Tell what the answer would be with some reports or levels added. The PIR stays as it is."""
    supposition = await body(request, Supposition)
    study, abandoned = request.app[WHAT_IFS], Event()

    def suppose(assessor: Assessor, pir: str) -> object:
        deadline = monotonic() + WHAT_IF_SECONDS

        def go_on() -> None:
            study.check_open()
            if abandoned.is_set() or monotonic() > deadline:
                raise explain.Unexplainable(f"A what-if may take {WHAT_IF_SECONDS} s; ask about fewer reports.")

        return explain.what_if(assessor, pir, supposition.reports, before_each=go_on)

    try:
        return answer(await study.ask(request, suppose))
    finally:
        abandoned.set()  # the handler is cancelled if its client leaves


async def read_beliefs(request: web.Request) -> web.Response:
    """Read the current beliefs in all of a PIR's variables, watched or not, or those expected at a later time."""
    ahead = query(request, BeliefsQuery).ahead
    question = _all_beliefs if ahead is None else partial(_expected_beliefs, ahead=ahead)
    return answer(await request.app[STUDY].ask(request, question))


def _expected_beliefs(assessor: Assessor, name: str, ahead: str) -> AllBeliefs:
    model = assessor.view(name).model
    reported = [name for name, each in model.numbers.items() if not each.summary]
    forecast = explain.forecast(assessor, name, ahead, [*model.names, *reported])
    numbers = forecast["answers"]
    beliefs = AllBeliefs(
        probabilities={name: numbers[name]["probabilities"] or {} for name in model.network},
        support={name: numbers[name]["support"] or {} for name in model.names if name not in model.network},
        time=forecast["time"],
    )
    if "estimates" in forecast:
        beliefs["estimates"] = forecast["estimates"]
    return beliefs


def _all_beliefs(assessor: Assessor, name: str) -> AllBeliefs:
    pir = assessor.view(name)
    inside = pir.model.network
    beliefs = AllBeliefs(
        probabilities={name: pir.probabilities(name) or {} for name in inside},
        support={name: pir.support(name) for name in pir.model.names if name not in inside},
    )
    if numbers := [name for name, each in pir.model.numbers.items() if not each.summary]:
        expected = pir.beliefs.expected(dict.fromkeys(numbers))
        beliefs["estimates"] = pir.estimates(numbers)
        beliefs["expected"] = {name: Estimate(mean=each.mean, sd=each.sd) for name, each in expected.items()}
    return beliefs
