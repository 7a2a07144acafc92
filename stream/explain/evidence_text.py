"""Weights of evidence and estimates, in words."""

from collections.abc import Iterator

from stream.explain.types import Answer, Weight
from stream.explain.wording import amount
from stream.messages.events import Estimate

_SHOWN = 8
_NEGLIGIBLE = 0.005
_LONG_ODDS = 30
"""In bits: over a billion to 1."""


def evidence_lines(answer: Answer) -> Iterator[str]:
    if not (evidence := answer.get("evidence")) or not evidence["weights"]:
        return
    claim, start, bits = f"{answer['variable']}={answer['state']}", evidence["start"], evidence["bits"]
    if start is None:
        yield f"{claim} is certain even with nothing observed."
        return
    if bits is None:
        yield f"{claim} is certain. The credit for that goes to:"
        sure = [each for each in evidence["weights"] if each["certainty"]]
        yield from (f"  {each['certainty']:.0%} {_sensor(each, answer)}" for each in sure[:_SHOWN])
        if len(sure) > _SHOWN:
            yield f"  and {len(sure) - _SHOWN:,} more"
        return
    yield f"{claim}: the odds are {_odds(bits)}, from {_odds(start)} with nothing observed. A bit doubles them."
    shown = [each for each in evidence["weights"][:_SHOWN] if abs(each["bits"] or 0) >= _NEGLIGIBLE]
    yield from (f"  {each['bits']:+.2f} bits: {_sensor(each, answer)}" for each in shown)
    rest = evidence["weights"][len(shown) :]
    if abs(together := sum(each["bits"] or 0 for each in rest)) >= _NEGLIGIBLE:
        yield f"  {together:+.2f} bits: {len(rest):,} more" + " together" * (len(rest) > 1)


def estimate_text(estimate: Estimate | None) -> str:
    if estimate is None:
        return "nothing"
    mean, sd = estimate["mean"], estimate["sd"]
    return f"{amount(mean, sd)} ± {amount(sd, sd)}" if sd else amount(mean)


def _odds(bits: float) -> str:
    if abs(bits) < _NEGLIGIBLE:
        return "even"
    ratio = 2 ** min(abs(bits), _LONG_ODDS)
    times = "over a billion" if abs(bits) >= _LONG_ODDS else f"{float(f'{ratio:.3g}'):,.9g}"
    return f"{times} to 1 {'on' if bits > 0 else 'against'} ({bits:+.2f} bits)"


def _sensor(weight: Weight, answer: Answer) -> str:
    text = weight["text"] + (f" before {weight['time']}" if "time" in weight else "")
    if not (reading := weight.get("reading")):
        return text
    if not text.endswith(f"={(value := amount(reading['value']))}"):
        text += f", the latest {value}"
    if reading["expected"]:
        text += f"; expected {estimate_text(reading['expected'])}"
    if "if_not" in reading:
        text += f", or {estimate_text(reading['if_not'])} if not {answer['state']}"
    return text
