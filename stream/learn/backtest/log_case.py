"""A log of reports, lined up with its outcomes."""

import logging
from collections.abc import Collection
from dataclasses import replace
from itertools import accumulate, chain, pairwise

import numpy as np

from stream.assess import Report, Unusable
from stream.learn.backtest.case import FOREVER, Case, Episode, Integers, Log, calm_state, episodes_of, normal_state
from stream.learn.backtest.feeds import replay_of, subject_of
from stream.learn.backtest.outcomes import Outcome, Outcomes
from stream.learn.timeline import is_regular
from stream.logs import LogError, LogOptions, read_logs
from stream.logs.files import Paths
from stream.messages.spelling import Spelling, fold, hint, listed
from stream.model import Model, Variable

logger = logging.getLogger(__name__)


def read_log(paths: Paths, options: LogOptions, model: Model, target: Variable) -> Log:
    """A table's column for the target is held back."""
    return Log([*read_logs(paths, replace(model, target=target.name), options)], options)


def case_of_log(model: Model, log: Log, outcomes: Outcomes, target: Variable, positive: str | None) -> Case:
    clocks = _clocks(log, model)
    times = np.fromiter(chain.from_iterable(clocks.values()), np.int64)
    bounds = pairwise(accumulate(map(len, clocks.values()), initial=0))
    subjects = {subject: range(*bound) for subject, bound in zip(clocks, bounds, strict=True)}
    truth, known = np.full(len(times), -1), np.zeros(len(times), bool)
    episodes, by_subject = {}, outcomes_by_subject(outcomes, model, subjects)
    if outcomes[0].end is not None:
        by_subject = {
            subject: _between_episodes(by_subject.get(subject, []), clock[0], target, positive)
            for subject, clock in clocks.items()
        }
    for subject, own in by_subject.items():
        rows = subjects[subject]
        episodes[subject] = _episodes(own, times, rows)
        for episode in episodes[subject]:
            known[episode.rows.start : episode.rows.stop] = True
            first = episode.rows.start if episode.start > -FOREVER else rows[-1]
            truth[first : episode.rows.stop] = episode.state
    if not known.any():
        raise LogError(
            "Every outcome is dated after its PIR's last report, so there is nothing to score. An outcome holds "
            "from its time on: leave the time out to score each PIR's last answer."
        )
    waits = np.concatenate([np.diff(clock) for clock in clocks.values()]).astype(float)
    normal = normal_state(target, truth, None, positive)
    case = Case(model, target, normal, times, subjects, {}, truth, known, episodes, has_gaps=is_regular(waits), log=log)
    return _within_log(case)


def _clocks(log: Log, model: Model) -> dict[str, list[int]]:
    """By subject, the times to which its reports move its clock. Nothing is assessed."""
    clocks: dict[str, list[int]] = {}
    unusable: list[Unusable] = []

    def note(report: Report | Unusable) -> bool:
        if isinstance(report, Unusable):
            unusable[1:] = [report]
        elif report.time > (clock := clocks.setdefault(subject_of(report.pir), [report.time]))[-1]:
            clock.append(report.time)
        return False

    for _ in replay_of(log.options, model, note).events(log.batches):
        pass
    if not clocks:
        why = [f" {each.envelope.origin}: {each.rejections[0].message}" for each in unusable if each.rejections]
        raise LogError(f"The log has no report that the model can use.{''.join(why[:1])}")
    return clocks


def outcomes_by_subject(outcomes: Outcomes, model: Model, subjects: Collection[str]) -> dict[str, list[Outcome]]:
    pirs = {f"{model.name}/{subject}" if subject else model.name: subject for subject in subjects}
    spelling = Spelling(subjects)
    found: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        if (written := outcome.pir) is None:
            if len(subjects) > 1:
                raise LogError(f"The outcomes need a column named pir or subject, since the log has {listed(pirs)}.")
            written = next(iter(pirs))
        prefix, _, rest = written.partition("/")
        subject = spelling.find(written)
        if subject is None and fold(prefix) == fold(model.name):
            subject = spelling.find(rest)
        if subject is None:
            raise LogError(
                f"{outcome.origin}: the log has no report on {written!r:.100}; its PIRs are {listed(pirs, 5)}."
                f"{hint(written, pirs if rest else subjects)}"
            )
        found.setdefault(subject, []).append(outcome)
    return found


def _between_episodes(episodes: list[Outcome], first: int, target: Variable, positive: str | None) -> list[Outcome]:
    """One subject's episodes as changes of state. It is normal from its `first` report, and whenever none is on."""
    normal = calm_state(target, positive)
    if normal is None or (len(target.states) != 2 and any(each.state is None for each in episodes)):
        raise LogError(
            f"The episodes do not tell which of {listed(target.states)} they are in, or which holds between them. "
            f"Give --positive STATE, or give each change of {target.name} as a row with a time."
        )
    changes, until = {first: Outcome("", None, normal, first)}, -FOREVER
    for each in sorted(episodes, key=lambda each: each.time or 0):
        assert each.time is not None and each.end is not None
        if each.time <= until:  # they overlap
            changes.pop(until, None)
        if each.time <= first < each.end:
            changes.pop(first, None)
        changes[each.time] = each._replace(state=1 - normal if each.state is None else each.state)
        if (until := max(until, each.end)) < FOREVER:
            changes[until] = each._replace(state=normal, time=until)
    return [*changes.values()]


def _episodes(outcomes: list[Outcome], times: Integers, rows: range) -> list[Episode]:
    """Of one subject. A final truth is one episode, whose start is not known."""
    starts: dict[int, Outcome] = {}
    for outcome in outcomes:
        other = starts.setdefault(-FOREVER if outcome.time is None else outcome.time, outcome)
        if other.state != outcome.state:
            raise LogError(f"{outcome.origin} contradicts {other.origin}. Give each outcome of a PIR its own time.")
    if -FOREVER in starts and len(starts) > 1:
        raise LogError(f"{starts[-FOREVER].origin} needs a time, since its PIR has other outcomes that have one.")
    order = np.array(sorted(starts), np.int64)
    states = np.array([starts[start].state for start in order.tolist()])
    return [*episodes_of(states, order, rows.start + times[rows.start : rows.stop].searchsorted(order), rows.stop)]


def _within_log(case: Case) -> Case:
    """Without the episodes that no page could have caught, since the log does not reach them."""
    end = int((case.times + case.durations).max())
    episodes = {
        subject: [each for each in own if each.end > case.times[case.subjects[subject].start] and each.start <= end]
        for subject, own in case.episodes.items()
    }
    before, after = (
        sum(each.state != case.normal for own in some.values() for each in own) for some in (case.episodes, episodes)
    )
    if after < before:
        logger.warning("Episodes that lie outside the time of the log are left out (%d in all).", before - after)
    return replace(case, episodes=episodes)
