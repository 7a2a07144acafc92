"""The job of a model with steps, written on pyAgrum: a window of unrolled steps that slides."""

import json
from collections import deque

import numpy as np
import pyagrum

from benchmarks.step_feeds import START, STEP

WINDOW = 32
NEARLY = {"yes": [1, 1e-12], "no": [1e-12, 1]}
"""With soft evidence, one inference gives both the answer and what the other reports predicted."""


def copy_of(variable, step):
    return f"{variable.name}_{step}" if variable.changes else variable.name


def unrolled(model):
    network, variables = pyagrum.BayesNet(), model.variables
    copies = [(each, step) for each in variables.values() for step in range(WINDOW if each.changes else 1)]
    for variable, step in copies:
        network.add(pyagrum.LabelizedVariable(copy_of(variable, step), "", list(variable.states)))
    for variable, step in copies:
        name, table = copy_of(variable, step), variable.table
        parents = [copy_of(variables[parent], step) for parent in variable.parents]
        if step and variable.then:
            parents[:0] = [copy_of(variables[each], step - 1) for each in variable.then.previous]
            table = variable.then.table
        for parent in reversed(parents):
            network.addArc(parent, name)
        network.cpt(name).fillWith(table.ravel().tolist())
    return network


class Window:
    """It takes reports in order, with at least one in each step, and forgets the steps that leave the window.

    With `padded`, every sensor always has soft evidence, so the junction tree can be kept. Without it, finished steps
    have hard evidence and only where there is any. With `narrow`, only what a report needs is a target.
    """

    def __init__(self, feed, network, engine, padded, narrow):
        self.feed, self.padded, self.narrow = feed, padded, narrow
        self.engine = engine(network)
        self.engine.setNumberOfThreads(1)
        self.quiet = {name: entry["otherwise"] for name, entry in feed.variables.items() if "otherwise" in entry}
        self.steps, self.present, self.entered = deque(maxlen=WINDOW), None, {}
        self.targets = set()

    def skip(self, lines):
        """Take in whole steps without answering. They are entered when the next one begins."""
        for line in lines:
            self._take(line)

    def post(self, line):
        sensor, state, is_new_step = self._take(line)
        last = len(self.steps) - 1
        name, watched = f"{sensor}_{last}", f"{self.feed.watch}_{last}"
        if is_new_step:
            self._slide()
        self._enter(name, NEARLY[state])
        targets = {watched, name} if self.narrow else {watched, *(f"{each}_{last}" for each in self.feed.sensors)}
        if targets != self.targets:
            self.engine.setTargets(targets)
            self.targets = targets
        others = self.engine.posterior(name).toarray() / NEARLY[state]
        distance = float(np.linalg.norm(others / others.sum() - NEARLY[state]))
        return json.dumps([distance, *self.engine.posterior(watched).tolist()])

    def _take(self, line):
        report = json.loads(line)
        step = (report["time"] - START) // STEP
        if is_new_step := step != self.present:
            if self.steps:
                self.steps[-1] = self.quiet | self.steps[-1]
            self.steps.append({})
            self.present = step
        self.steps[-1][report["variable"]] = report["state"]
        return report["variable"], report["state"], is_new_step

    def _slide(self):
        for place, states in enumerate(self.steps):
            is_soft = self.padded or place == len(self.steps) - 1
            for sensor in self.feed.sensors:
                state = states.get(sensor)
                evidence = NEARLY.get(state, [1, 1] if self.padded else None) if is_soft else state
                self._enter(f"{sensor}_{place}", evidence)

    def _enter(self, name, evidence):
        if evidence == (old := self.entered.get(name)):
            return
        self.entered[name] = evidence
        if evidence is None:
            self.engine.eraseEvidence(name)
        else:
            (self.engine.addEvidence if old is None else self.engine.chgEvidence)(name, evidence)
