"""What to find out next: the unreported variables, by their mutual information with the explained ones.

Outside the network a variable has no probabilities, and its plausibilities, scaled to sum to 1, stand in for them.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import exp, inf, log2

from stream.explain.inquiry import Allowance, Inquiry
from stream.explain.number_questions import number_questions
from stream.explain.types import Question
from stream.messages.rejection import Rejection
from stream.model import Variable
from stream.network import rounded

MAX_QUESTIONS = 100
_COMPILING = 100_000
_WHOLE_PASS = 8
"""How much more it costs to reach every variable of a network than a few."""
_NOISE = 1e-12

Table = Sequence[Sequence[float]]
"""Joint probabilities, with a row for each state of the variable asked about."""


def questions(inquiry: Inquiry) -> list[Question]:
    passed_over = {channel.variable for channel in inquiry.counting}
    askable = {name: each for name, each in inquiry.model.variables.items() if not each.summary}
    if askable.keys() - {*inquiry.variables, *inquiry.estimated}:  # The question itself is no way to answer it.
        passed_over.update(inquiry.variables)
    unreported = [each for name, each in askable.items() if name not in passed_over]
    totals: dict[str, float] = {}
    best: dict[str, tuple[float, Callable[[], Question]]] = {}
    for asked, bits, question in _candidates(inquiry, unreported):
        if bits > _NOISE:
            totals[asked] = totals.get(asked, 0.0) + bits
            if asked not in best or bits > best[asked][0]:
                best[asked] = bits, question
    if len(totals) > MAX_QUESTIONS:
        inquiry.cut_short.append(f"Only the {MAX_QUESTIONS} most telling of {len(totals):,} variables are listed.")
    ranked = sorted(totals, key=lambda asked: (-rounded(totals[asked]), asked))[:MAX_QUESTIONS]
    return [{**best[asked][1](), "bits": rounded(totals[asked])} for asked in ranked]


def _candidates(
    inquiry: Inquiry, unreported: Sequence[Variable]
) -> Iterator[tuple[str, float, Callable[[], Question]]]:
    """What each tells of each explained variable. Few are listed, so a question is only written out on demand."""
    for asked, about, table in _tables(inquiry, [each.name for each in unreported if not each.gaussian]):
        bits = _mutual_information(table)
        yield asked, bits, partial(_question, inquiry, asked, bits, about, table)
    for question in number_questions(inquiry, [each.name for each in unreported if each.gaussian]):
        yield question["variable"], question["bits"], question.copy


def _tables(inquiry: Inquiry, unreported: Sequence[str]) -> Iterator[tuple[str, str, Table]]:
    """Within the network Bayes' rule turns the question round, so that one pass serves all the candidates."""
    model, in_logic = inquiry.model, inquiry.pir.in_logic
    plain = [name for name in unreported if name not in in_logic]
    jobs = [(about, plain, True) for about in inquiry.variables if about in model.network and plain]
    jobs += [(asked, inquiry.variables, False) for asked in unreported if asked in in_logic]
    allowance, missed = Allowance(), 0
    for given, names, turned in jobs:
        others = [name for name in names if name != given]
        cost = (_WHOLE_PASS if turned else 2) * inquiry.change_cost(given) + inquiry.read_cost(others)
        cost += 0 if inquiry.pir.is_compiled(given) else _COMPILING
        tables = _joints(inquiry, given, others) if allowance.spend(cost * len(model.names[given].states)) else None
        missed += tables is None
        for name, table in zip(others, tables or (), strict=False):
            yield (name, given, [*zip(*table, strict=True)]) if turned else (given, name, table)
    if missed:
        inquiry.cut_short.append(f"What to find out next rests on {len(jobs) - missed:,} of {len(jobs):,} variables.")


def _joints(inquiry: Inquiry, given: str, others: Sequence[str]) -> list[Table] | None:
    """Supposes a sure report of each of its states in turn. None if the ATMS cannot take one."""
    beliefs, variable = inquiry.pir.beliefs, inquiry.model.names[given]
    weights, rows = [], []
    for state in range(len(variable.states)):
        try:
            with inquiry.supposing_states({given: state}):
                weights.append(beliefs.log_weight())
                rows.append([_distribution(inquiry, name) for name in others])
        except Rejection:
            return None
    if (top := max(weights)) == -inf:
        return []
    shares = _scaled([exp(weight - top) for weight in weights])
    return [
        [[share * probability for probability in row] for share, row in zip(shares, table, strict=True)]
        for table in zip(*rows, strict=True)
    ]


def _distribution(inquiry: Inquiry, name: str) -> Sequence[float]:
    beliefs = inquiry.pir.beliefs
    if name in inquiry.model.network:
        return beliefs.probabilities(name) or [0.0] * len(inquiry.model.names[name].states)
    return _scaled(beliefs.support(name)[1])


def _scaled(weights: Sequence[float]) -> list[float]:
    total = sum(weights)
    return [weight / total for weight in weights]


def _mutual_information(table: Table) -> float:
    columns = [sum(column) for column in zip(*table, strict=True)]
    return sum(
        joint * (log2(joint / total) - log2(column))
        for row, total in zip(table, map(sum, table), strict=True)
        for joint, column in zip(row, columns, strict=True)
        if joint > 0
    )


def _question(inquiry: Inquiry, asked: str, bits: float, about: str, table: Table) -> Question:
    names = inquiry.model.names
    outcomes = {
        state: dict(zip(names[about].states, map(rounded, _scaled(row)), strict=True))
        for state, row in zip(names[asked].states, table, strict=True)
        if any(row)
    }
    return {"variable": asked, "bits": rounded(bits), "about": about, "outcomes": outcomes}
