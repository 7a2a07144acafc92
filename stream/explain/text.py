"""An explanation or a what-if as plain text, for a briefing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import cast

from stream.assess import channel_name
from stream.explain.evidence_text import estimate_text, evidence_lines
from stream.explain.inquiry import headline
from stream.explain.types import (
    Answer,
    Assumption,
    Began,
    Effect,
    Explanation,
    Forecast,
    Label,
    Numbers,
    Question,
    Surprise,
    WhatIf,
)
from stream.explain.wording import probability_text
from stream.messages.events import Change, Diagnosis, Estimate, Revised, Revision
from stream.messages.spelling import listed

_SHOWN = 5
_MEMBERS = 12
_NEGLIGIBLE = 0.0005
_PREPOSITIONS = {"report": "at", "channel": "since", "older": "before"}
_MEASURES = {"conflict": "conflict", "impossible": "probability", "constraint": "belief", "distance": "distance"}


def briefing(result: Explanation | WhatIf) -> str:
    return "\n".join(briefing_lines(result))


def briefing_lines(result: Explanation | WhatIf) -> list[str]:
    """A caller that must escape users' names can do so line by line."""
    lines = _explanation(cast(Explanation, result)) if "nogoods" in result else _what_if(result)
    return list(lines)


def _explanation(explanation: Explanation) -> Iterator[str]:
    count = len(explanation["standing"])
    stand = "1 report stands" if count == 1 else f"{count:,} reports stand"
    if step := explanation.get("step"):
        count = len(step["reports"])
        stand = f"{'1 report counts' if count == 1 else f'{count:,} reports count'} in the step from {step['start']}"
    yield f"{explanation['pir']} at {explanation['time']}: {stand}, and the conflict is {explanation['conflict']:.3g}."
    yield from _position(explanation["revised"], explanation["firing"])
    if lacking := explanation["no_data"]:
        yield f"No data for {listed(lacking)}: belief has fallen only because sensors were lost."
    if diagnosis := explanation.get("diagnosis"):
        yield from _section(f"What is wrong, since {diagnosis['since']}", _diagnosis(diagnosis))
    yield from _section(
        "Weight of evidence", (line for each in explanation["answers"] for line in evidence_lines(each))
    )
    yield from _section("Estimates", _estimates(explanation.get("estimates", {})))
    yield from _section("Why this belief", (line for answer in explanation["answers"] for line in _answer(answer)))
    onsets = (line for each in explanation["answers"] if "began" in each for line in _began(each, each["began"]))
    yield from _section("Since when", onsets)
    yield from _forecast(explanation.get("forecast"))
    yield from _section("Why this revision", (line for each in explanation["revisions"] for line in _revision(each)))
    nogoods = [
        ("The tables forbid: " if nogood["by"] == "tables" else "Cannot all hold: ") + _joined(nogood["assumptions"])
        for nogood in explanation["nogoods"]
    ]
    surprises = (line for surprise in explanation["surprises"] for line in _surprise(surprise))
    yield from _section("Which reports disagree", [*_first(nogoods, len(nogoods), 2 * _SHOWN), *surprises])
    yield from _section("What to find out next", map(_question, explanation["questions"][:_SHOWN]))
    if joint := explanation["most_probable"]:
        states = [f"{name}={state}" for name, state in joint["states"].items()]
        yield from _section(f"Most probable explanation (probability {joint['probability']:.3g})", [listed(states, 40)])
    yield from _section("Rules named above", _rules(explanation))
    yield from _section("Cut short", explanation["cut_short"])


def _diagnosis(diagnosis: Diagnosis) -> Iterator[str]:
    yield diagnosis["message"]
    for each in diagnosis["off"]:
        yield f"{each['variable']}: {each['off']:+.3g} since {each['since']}, where ±{each['spread']:.2g} is usual"


def _what_if(result: WhatIf) -> Iterator[str]:
    yield f"What if, for {result['pir']} at {result['time']}: the conflict would be {result['conflict']:.3g}."
    yield from _position(result["revised"], result["firing"])
    lines = []
    for each in sorted(result["answers"], key=lambda each: -each["size"]):
        if each["size"]:
            lines += [f"{each['variable']}: {_numbers(each['after'])}", f"  instead of {_numbers(each['before'])}"]
    for name, pair in result.get("estimates", {}).items():
        if pair["after"] != pair["before"]:
            lines += [f"{name}: {estimate_text(pair['after'])}", f"  instead of {estimate_text(pair['before'])}"]
    yield from _section("The answer would be", lines or ["the same"])
    yield from _forecast(result.get("forecast"))
    yield from _section("Revisions", (line for each in result["revisions"] for line in _revision(each)))
    yield from _section("Alerts", (alert["message"] for alert in result["alerts"]))
    yield from _section("Not used", (f"{each['origin']}: {each['message']}" for each in result["rejected"]))


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = [f"  {line}" for line in lines]
    return ["", title, *body] if body else []


def _first(lines: Sequence[str], count: int, most: int = _SHOWN) -> list[str]:
    rest = count - len(lines[:most])
    return [*lines[:most], *([f"and {rest:,} more"] if rest > 0 else [])]


def _position(revised: Sequence[Revised], firing: Sequence[str]) -> Iterator[str]:
    if firing:
        yield f"Firing: {listed(firing)}."
    if revised:
        levels = [
            f"{_held(each['source'], each['variable'])} {each['level']}{' (pinned)' * each['pinned']}"
            for each in revised
        ]
        yield f"Revised: {listed(levels, _MEMBERS)}."


def _held(source: str | None, variable: str) -> str:
    return variable if source is None else channel_name(source, variable)


def _numbers(numbers: Numbers) -> str:
    parts = []
    if probabilities := numbers["probabilities"]:
        parts.append(listed([f"{state} {probability_text(value)}" for state, value in probabilities.items()], _MEMBERS))
    if support := numbers["support"]:
        spans = [
            f"{state} {probability_text(each['belief'])} to {probability_text(each['plausibility'])}"
            for state, each in support.items()
        ]
        parts.append(f"belief to plausibility: {listed(spans, _MEMBERS)}")
    return "; ".join(parts)


def _estimates(estimates: Mapping[str, Estimate]) -> list[str]:
    return [f"{name}: {estimate_text(estimate)}" for name, estimate in estimates.items()]


def _answer(answer: Answer) -> Iterator[str]:
    yield f"{answer['variable']}: {_numbers(answer)}"
    effects = [_effect(effect, answer) for effect in answer["effects"] if effect["size"] >= _NEGLIGIBLE]
    yield from (f"  {line}" for line in _first(effects, len(effects)))
    if not effects and any(effect["kind"] in ("report", "default") for effect in answer["effects"]):
        yield "  No one report or default moves it" + (": see the weights above." if "evidence" in answer else ".")
    for label in answer["labels"][: 2 * _SHOWN]:
        yield from (f"  {line}" for line in _label(answer["variable"], label))


def _effect(effect: Effect, answer: Answer) -> str:
    cited = f" [{effect['report']}, {effect['level']}]" if effect["report"] else ""
    if time := effect.get("time"):
        cited = f" {_PREPOSITIONS[effect['kind']]} {time}{cited}"
    it = "them" if effect["kind"] == "channel" else "it"
    if (value := headline(effect).get(answer["state"])) is None:
        return f"{effect['text']}{cited}: the reports are impossible without {it}"
    if abs(effect["shift"]) < _NEGLIGIBLE:
        return f"{effect['shift']:+z.3f} {effect['text']}{cited}: without {it}, {_numbers(effect)}"
    measure = ("" if answer["probabilities"] else "belief in ") + answer["state"]
    return f"{effect['shift']:+.3f} {effect['text']}{cited}: without {it}, {measure} is {probability_text(value)}"


def _began(answer: Answer, began: Began) -> Iterator[str]:
    claim, horizon, earlier = f"{answer['variable']}={answer['state']}", began["horizon"], began["before_horizon"]
    earliest, median, latest = began["earliest"], began["median"], began["latest"]
    if median is None:
        yield f"{claim} probably began before {horizon}."
    elif median == horizon and earlier is None:
        yield f"{claim} has probably held since the first step, at {horizon}."
    else:
        yield f"{claim} probably began around {median}."
    if earliest and earliest == latest:
        yield "  With probability 0.9 or more, it began in that step."
    elif earliest:
        yield f"  With probability 0.9 or more, it began in the steps from {earliest} to {latest}."
    elif latest:
        yield f"  With probability 0.95 or more, it had begun by the step at {latest}."
    if earlier is not None and earlier >= _NEGLIGIBLE:
        chance = probability_text(earlier)
        yield f"  The probability is {chance} that it began before {horizon}, too long ago to tell when."


def _forecast(forecast: Forecast | None) -> list[str]:
    if forecast is None:
        return []
    lines = (f"{name}: {_numbers(numbers)}" for name, numbers in forecast["answers"].items())
    return _section(
        f"Expected at {forecast['time']}, on what is known so far", [*lines, *_estimates(forecast.get("estimates", {}))]
    )


def _label(variable: str, label: Label) -> Iterator[str]:
    if environments := [_joined(environment) for environment in label["environments"]]:
        claim = f"{variable}={label['state']} {'follows from' if label['holds'] else 'is ruled out by'}"
        if label["count"] == 1:
            yield f"{claim}: {environments[0]}"
        else:
            yield f"{claim} any of:"
            yield from (f"  {line}" for line in _first(environments, label["count"]))


def _joined(assumptions: Sequence[Assumption]) -> str:
    texts = [_rule(each["name"]) if each["kind"] == "rule" else each["text"] for each in assumptions]
    return " + ".join(_first(texts, len(texts), _MEMBERS)) or "the rules alone"


def _rule(name: str) -> str:
    return name if name.startswith("rule ") else f'rule "{name}"'


def _rules(explanation: Explanation) -> list[str]:
    """In full, once each."""
    labels = (label for answer in explanation["answers"] for label in answer["labels"])
    environments = [environment for label in labels for environment in label["environments"][:_SHOWN]]
    environments += [nogood["assumptions"] for nogood in explanation["nogoods"]]
    texts = [*{each["text"]: None for members in environments for each in members if each["kind"] == "rule"}]
    return _first(texts, len(texts), 4 * _SHOWN)


def _revision(revision: Revision) -> Iterator[str]:
    yield revision["message"]
    measure = _MEASURES.get(revision["trigger"])
    if measure and revision["before"] is not None and revision["after"] is not None:
        yield f"  The {measure} went from {revision['before']:.3g} to {revision['after']:.3g}."
    if revision["nogood"]:
        yield f"  Reports in a nogood: {listed(revision['nogood'], _MEMBERS)}."
    if ranks := [
        f"{_held(each['source'], each['variable'])} {each['sensitivity']:.3g}" for each in revision["ranking"]
    ]:
        yield f"  Candidates by sensitivity: {listed(ranks)}."
    for each in revision["alternatives"]:
        value = "" if each["value"] is None else f"{measure} {each['value']:.3g}, "
        yield f"  Also weighed: {_changes(each['changes'])} ({value}{'passes' if each['passes'] else 'fails'})."


def _changes(changes: Sequence[Change]) -> str:
    return listed([f"{_held(each['source'], each['variable'])} {each['to']}" for each in changes], _MEMBERS)


def _surprise(surprise: Surprise) -> Iterator[str]:
    predicted = _numbers({"probabilities": surprise["predicted"], "support": None})
    if reading := surprise.get("reading"):
        predicted = estimate_text(reading["expected"])
    yield f"Surprising: {surprise['text']} [{surprise['report']}], where the others predict {predicted}."
    distance = f"  Its distance is {surprise['distance']:.3g}, beyond {surprise['limit']:g}."
    if surprise["retract"] is None:
        yield f"{distance} No retraction {'would make' if surprise['exact'] else 'was found that makes'} it ordinary."
    else:
        yield f"{distance} It would be {surprise['distance_after']:.3g} without:"
        others = [f"{other['text']} [{other['report']}]" for other in surprise["retract"]]
        yield from (f"    {line}" for line in _first(others, len(others), _MEMBERS))


def _question(question: Question) -> str:
    outcomes = question["outcomes"]

    def spread(state: str) -> float:
        chances = [outcome[state] for outcome in outcomes.values()]
        return round(max(chances) - min(chances), 6)

    state = max(next(iter(outcomes.values())), key=spread)
    cases = listed([f"{probability_text(outcome[state])} if {answer}" for answer, outcome in outcomes.items()], _SHOWN)
    return f"{question['variable']} ({question['bits']:.3g} bits): {question['about']}={state} would be {cases}."
