"""A backtest as one HTML file, with no script and nothing to fetch."""

from html import escape
from importlib.resources import files

import numpy as np

from stream.learn.backtest.evaluation import Evaluation
from stream.learn.backtest.figures import EvaluationFigures, Figures
from stream.learn.backtest.plots import calibration, timeline
from stream.learn.backtest.rehearsal import Rehearsal, rehearsal_scope, rehearsal_tables
from stream.learn.backtest.run import Backtest
from stream.learn.backtest.tables import ALWAYS_NORMAL, MAINTAINED, PLAIN, legend, scope, tables, titled_evaluations
from stream.learn.backtest.wording import Table, minute
from stream.messages.times import format_time

_MOST_SUBJECTS = 4
_CLOSE_UP_ROWS = 600
_HEADLINES = (0, 1, 5, 6)  # rows of the table of scores


def page(result: Backtest) -> str:
    figures = result.figures
    evaluations = zip(
        titled_evaluations(figures).items(), filter(None, (result.recorded, result.with_faults)), strict=True
    )
    sections = "".join(_section(title, evaluation, own, figures) for (title, own), evaluation in evaluations)
    terms = f"""\
<p>A <b>page</b> is one firing of an alert. It catches each episode of its state during which it is firing, and is
<b>false</b> if there is none. <b>Warning</b> is how long before the episode's start it came, and <b>time left</b> is
how long before its end; both are medians. <b>Firing wrongly</b> is the share of the time outside those episodes for
which the alert was firing.</p>
<p>An <b>episode</b> is an unbroken run of rows in one state other than {escape(figures["normal"])}. It is detected when
that state first becomes the likeliest. A <b>false alarm</b> is a run of such answers of which none is right.
<b>Calibration error</b> is the mean gap between a belief and how often it came true. For it, the Brier score and the
log loss, lower is better.</p>"""
    return _document(figures["model"], figures["digest"], [scope(figures), legend(figures)], sections, terms)


def rehearsal_page(found: Rehearsal) -> str:
    cards = "".join(_card(title, _table(table)) for title, table in rehearsal_tables(found).items())
    terms = "<p>A <b>page</b> is one firing of an alert.</p>"
    return _document(found["model"], found["digest"], [rehearsal_scope(found)], cards, terms)


def _document(model: str, digest: str, lines: list[str], body: str, terms: str) -> str:
    """`body` and `terms` are HTML, and the rest is text."""
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Backtest of {escape(model)}</title>
<style>{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
</head>
<body>
<header><h1>Backtest of {escape(model)}</h1>
<p>{"<br>".join(map(escape, lines))}</p></header>
{body}
<footer>
{terms}
<p>Made by belief-stream from model {escape(digest)}.</p>
</footer>
</body>
</html>
"""


def _section(title: str, evaluation: Evaluation, own: EvaluationFigures, figures: Figures) -> str:
    found = tables(figures, own)
    headlines = "".join(
        f'<div class="card"><h3>{escape(name)}</h3><b>{escape(ours)}</b>'
        f"<span>{PLAIN}: {escape(theirs)}<br>{ALWAYS_NORMAL}: {escape(baseline)}</span></div>"
        for name, ours, theirs, baseline in (found["Scores"].rows[row] for row in _HEADLINES)
    )
    cards = [_card(name, _table(table)) for name, table in found.items()]
    first = [*found].index("Scores")  # the tables of alerts come before it, and need the whole width
    alerts, cards = "".join(cards[:first]), cards[first:]
    cards.insert(1, _card("Calibration", _key(maintained=MAINTAINED, plain=PLAIN) + calibration(own)))
    return (
        f'<section><h2>{escape(title)}</h2><div class="headlines">{headlines}</div>{alerts}{_timelines(evaluation)}'
        f'<div class="pairs">{"".join(cards)}</div>{_revisions(evaluation)}</section>'
    )


def _timelines(evaluation: Evaluation) -> str:
    """The subjects with most mistakes, and a closer look at where the two sets of answers differ most."""
    keys = {"truth": "Truth", "maintained": MAINTAINED, "plain": f"{PLAIN}, where it differs", "aside": "Set aside"}
    keys |= {"firing": "Alert firing"} if evaluation.case.model.alerts else {}
    key = _key(**keys, **({"fault": "Injected fault"} if evaluation.faults else {}))
    subjects, wrong = evaluation.case.subjects, evaluation.wrong(evaluation.maintained.beliefs)
    worst = sorted(subjects, key=lambda name: -wrong[subjects[name].start : subjects[name].stop].sum())
    plots = {
        f"{name}: belief" if name else "Belief and truth": timeline(evaluation, name, subjects[name])
        for name in worst[:_MOST_SUBJECTS]
    }
    rows, differ = subjects[worst[0]], wrong != evaluation.wrong(evaluation.plain)
    if len(rows) > 3 * _CLOSE_UP_ROWS:
        focus, why = (differ, "the two differ") if differ[rows.start : rows.stop].any() else (wrong, "it is wrong")
        totals = focus[rows.start : rows.stop].cumsum()
        within = totals[_CLOSE_UP_ROWS:] - totals[:-_CLOSE_UP_ROWS]
        best = np.flatnonzero(within == within.max())
        start = rows.start + int(best[(best < best[0] + _CLOSE_UP_ROWS).sum() // 2])
        if within.max():
            plots[f"Close-up{' of ' * bool(worst[0])}{worst[0]}: where {why} most"] = timeline(
                evaluation, worst[0], range(start, start + _CLOSE_UP_ROWS)
            )
    note = f"<p>Of {len(subjects):,} subjects, these had most mistakes.</p>" if len(subjects) > _MOST_SUBJECTS else ""
    return note + "".join(_card(title, key + plot) for title, plot in plots.items())


def _revisions(evaluation: Evaluation) -> str:
    case, kept, total = evaluation.case, evaluation.maintained.revisions, len(evaluation.maintained.revised_rows)
    if not kept:
        return ""
    names = list(case.subjects)
    rows = [
        [
            minute(format_time(int(case.times[row]))) if case.timed else f"row {row + 1:,}",
            event["trigger"],
            f"{subject}: {event['message']}" if subject else event["message"],
        ]
        for (row, event), subject in zip(
            kept, (names[n - 1] for n in case.begins.cumsum()[[row for row, _ in kept]]), strict=True
        )
    ]
    table = Table(["When", "Trigger", "Why"], rows, ends_in_prose=True)
    title = f"Revisions: {total:,}" + (f", of which the first {len(kept)}" if len(kept) < total else "")
    return f'<details class="card"><summary>{title}</summary>{_table(table)}</details>'


def _card(title: str, body: str) -> str:
    return f'<div class="card"><h3>{escape(title)}</h3>{body}</div>'


def _key(**names: str) -> str:
    return '<p class="key">' + "".join(f'<span class="{style}">{name}</span>' for style, name in names.items()) + "</p>"


def _table(table: Table) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in table.headings)
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in table.rows)
    note = f'<p class="note">{escape(table.note)}</p>' if table.note else ""
    style = ' class="prose"' * table.ends_in_prose
    return f'{note}<div class="scroll"><table{style}><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
