"""Random dynamic models and feeds, and their answers from pyAgrum on the unrolled network. No product code is here."""

import itertools

import numpy as np
import pyagrum as gum

from tests.core.brute_force import START, random_row

STEP, REWIND = 10, 5
SOURCES = {
    "plain": {},
    "rumour": {"reliability": 0.6},
    "holder": {"holds": True},
    "timed": {"holds": True, "ttl": 25},
    "brief": {"ttl": 14},
}


def random_model(random):
    """Up to two fixed variables, then some that change: by `then`, by `fresh`, or only through a parent."""
    variables, fixed = {}, random.randint(0, 2)
    sizes = {f"V{n}": random.randint(2, 3) for n in range(fixed + random.randint(1, 4))}
    changing = list(sizes)[fixed:]

    def table(keys, size):
        if not keys:
            return random_row(random, size, 0.15)
        return {f"s{state}": table(keys[1:], size) for state in range(sizes[keys[0]])}

    for name, size in sizes.items():
        parents = random.sample(sorted(variables), random.randint(0, min(len(variables), 2)))
        entry = {"states": [f"s{state}" for state in range(size)], "parents": parents, "table": table(parents, size)}
        if name in changing:
            if random.random() < 0.6:
                previous = random.sample(changing, random.randint(1, min(len(changing), 2)))
                entry["then"] = {"previous": previous, "table": table(previous + parents, size)}
            elif not set(parents) & set(changing) or random.random() < 0.3:
                entry["fresh"] = True
            if random.random() < 0.3:
                entry["otherwise"] = "s0"
                for rows in (entry, entry.get("then", {})):
                    _allow_first_state(rows.get("table", []))
        variables[name] = entry
    rules = []
    if len(sizes) > 1 and random.random() < 0.3:
        one, other = random.sample(sorted(sizes), 2)
        rules.append({"if": {one: "s1"}, "then": {other: "s0"}, "validity": 0.8})
    model = {"step": STEP, "rewind": STEP * REWIND, "variables": variables, "rules": rules, "sources": SOURCES}
    return model | {"limits": {"conflict": 1}}, changing


def _allow_first_state(table):
    if isinstance(table, dict):
        for each in table.values():
            _allow_first_state(each)
    elif table:
        table[:] = [(weight + 0.3 * (state == 0)) / 1.3 for state, weight in enumerate(table)]


def random_feed(random, model, changing, length):
    """Reports that are in order, late, too late, retracted and corrected. No likelihood has a zero."""
    now, ids = START + random.randrange(STEP), []
    for n in range(length):
        now += random.choice([0, 1, 3, 7, 12]) if random.random() < 0.93 else random.randrange(40, 130)
        name = random.choice(sorted(model["variables"]))
        source = random.choice(sorted(SOURCES) if name in changing else ["plain", "rumour"])
        states = model["variables"][name]["states"]
        time = now - (random.randrange(70) if random.random() < 0.35 else 0)
        report = {"id": f"r{n}", "time": time, "source": source, "variable": name}
        report["likelihood"] = dict(zip(states, random_row(random, len(states), 0), strict=True))
        kind = random.random()
        if ids and kind < 0.12:
            report = {"id": f"r{n}", "time": now, "retracts": random.choice(ids[-8:])}
        elif ids and kind < 0.24:
            report["corrects"] = random.choice(ids[-8:])
        elif kind < 0.3 and name in changing:
            del report["likelihood"]
            report["state"] = "unavailable"
        ids.append(report["id"])
        yield report


class Truth:
    """What has been accepted, and what follows from it."""

    def __init__(self, model, changing):
        self.model, self.changing = model, changing
        self.reports, self.first, self.now = [], None, 0
        self.latest = {}
        """The time of each fixed channel's latest report, withdrawn or not."""

    def take(self, report):
        """Whether it is to be accepted."""
        named = report.get("retracts") or report.get("corrects")
        now = max(self.now, report["time"])
        old = next((each for each in self.reports if each["id"] == named), None)
        if named and (old is None or self._is_too_old(old, now)):
            return False
        if "variable" in report:
            channel = _channel(report)
            is_own = old is not None and _channel(old) == channel
            if self._is_too_old(report, now) or (report["time"] < self.latest.get(channel, 0) and not is_own):
                return False
            if report["variable"] not in self.changing:
                self.reports = [each for each in self.reports if _channel(each) != channel]
                self.latest[channel] = report["time"]
            self.reports.append(report)
            # Once a step has passed out of rewind, no report can come before it.
            if self.first is None or self.first // STEP >= now // STEP - REWIND:
                self.first = min(report["time"], self.first or report["time"])
        self.reports, self.now = [each for each in self.reports if each is not old], now
        return True

    def _is_too_old(self, report, now):
        return report["variable"] in self.changing and now // STEP - report["time"] // STEP > REWIND

    def probabilities(self):
        steps = range(self.first // STEP, self.now // STEP + 1)
        network, evidence = gum.BayesNet(), {}
        variables = self.model["variables"]

        def node(name, step):
            return f"{name}@{step}" if name in self.changing else name

        def add(name, states, parents, rows):
            network.add(gum.LabelizedVariable(name, "", states))
            for parent in parents:
                network.addArc(parent, name)
            for choice in itertools.product(*(network.variable(parent).labels() for parent in parents)):
                network.cpt(name)[dict(zip(parents, choice, strict=True))] = rows(choice)

        for step in steps:
            for name, entry in variables.items():
                if step == steps[0] or name in self.changing:
                    then = entry.get("then") if step > steps[0] else None
                    parents = [node(each, step - 1) for each in then["previous"]] if then else []
                    parents += [node(each, step) for each in entry["parents"]]
                    add(node(name, step), entry["states"], parents, _lookup((then or entry)["table"]))
                    evidence[node(name, step)] = self._likelihood(name, step, steps[-1])
            for rule in self.model["rules"]:
                scope = [*rule["if"], *rule["then"]]
                if step == steps[0] or set(scope) & set(self.changing):
                    rows = lambda choice: [0.2, 0.8] if choice[0] == "s1" and choice[1] != "s0" else [1, 0]  # noqa: E731
                    add(f"rule@{step}", ["holds", "fails"], [node(each, step) for each in scope], rows)
                    evidence[f"rule@{step}"] = np.array([1.0, 0.0])
        engine = gum.LazyPropagation(network)
        engine.setNumberOfThreads(1)
        engine.setEvidence({name: (each / each.max()).tolist() for name, each in evidence.items() if np.ptp(each)})
        return {name: engine.posterior(node(name, steps[-1])).tolist() for name in variables}

    def _likelihood(self, name, step, present):
        entry = self.model["variables"][name]
        product, reported, listening = np.ones(len(entry["states"])), False, []
        for source, settings in SOURCES.items():
            own = sorted((each for each in self.reports if _channel(each) == (source, name)), key=lambda r: r["time"])
            if name in self.changing:
                own = [each for each in own if each["time"] // STEP <= step]
            if not own:
                continue
            last, end = own[-1], self.now if step == present else (step + 1) * STEP
            is_alive = "likelihood" in last and last["time"] + settings.get("ttl", 1e9) >= end
            listening.append(is_alive)
            if name not in self.changing or (last["time"] // STEP < step and settings.get("holds") and is_alive):
                counted = [last]
            else:
                counted = [each for each in own if each["time"] // STEP == step and "likelihood" in each]
                news = [
                    each
                    for each in counted
                    if max(each["likelihood"], key=each["likelihood"].get) != entry.get("otherwise")
                ]
                counted = news or counted
            if counted:
                weights, trust = np.array([*counted[-1]["likelihood"].values()]), settings.get("reliability", 1)
                product, reported = product * (trust * weights / weights.max() + 1 - trust), True
        if "otherwise" in entry and step < present and not reported and (any(listening) or not listening):
            product = np.eye(len(product))[0]
        return product


def _channel(report):
    return report["source"], report["variable"]


def _lookup(table):
    def rows(choice):
        found = table
        for state in choice:
            found = found[state]
        return found

    return rows
