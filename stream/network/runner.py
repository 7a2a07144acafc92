"""Runs a network's programs for all its PIRs. Only this file hands out the kernel's memory and tracks what is stale.

A memory holds the messages of one program, with a copy of the inputs that they were made from. The kernel can compare
every input with its copy, so any memory gives the right answer for any PIR. That comparison is skipped when the same
PIR asks twice running: the kernel is then told which input, if any, was written in between.

All PIRs share one memory on the general program. On the fitted one each has its own, unless the program is so quick
that this would save nothing, or so large that it would exceed a PIR's allowance.
"""

from array import array
from collections.abc import Sequence

import numpy as np

from stream.model.variable import Table
from stream.network.factors import Input
from stream.network.kernel import ANSWERS, ANY_INPUT, LOGS, NO_INPUT
from stream.network.program import PREDICTION, WATCHED, Program
from stream.network.programs import Programs

SHARED_TIME = 10_000
"""A program that makes all its messages within this many nanoseconds keeps one memory for all PIRs."""
OWN_BYTES = 200
NO_MEMORY = np.zeros(0)


class Workspace:
    """What the runner keeps for one PIR. The PIR holds it, so that both are freed together, but never writes to it."""

    __slots__ = ("fit", "inputs", "memory")

    def __init__(self, inputs: "array[float]") -> None:
        self.inputs = inputs
        self.memory = NO_MEMORY
        self.fit = 0
        """Which of the fitted programs that memory is for."""


class Runner:
    """In its methods, `observed` has a bit for each likelihood that the PIR has set, by the likelihood's number."""

    __slots__ = ("_bytes_per_pir", "_changed", "_general_memory", "_last_inputs", "_programs", "_shared_memory")

    def __init__(self, programs: Programs, bytes_per_pir: int) -> None:
        self._programs = programs
        self._bytes_per_pir = bytes_per_pir
        self._general_memory = NO_MEMORY
        self._shared_memory: Table | None = None
        """The fitted program's, unless each PIR has its own."""
        self._last_inputs: array[float] | None = None
        """The inputs on which the fitted program last ran, if nothing else has run since."""
        self._changed = ANY_INPUT
        """Which of those has been written since: its number, NO_INPUT or ANY_INPUT."""

    def workspace(self) -> Workspace:
        return Workspace(self._programs.factors.initial[:])

    def nbytes(self, workspace: Workspace) -> int:
        own = 0 if workspace.memory is self._shared_memory else workspace.memory.nbytes
        return OWN_BYTES + 8 * len(workspace.inputs) + own

    def write(self, workspace: Workspace, factor: Input, form: int, values: Sequence[float]) -> None:
        inputs = workspace.inputs
        factor.layout.pack_into(inputs, 8 * factor.start, form, *values)
        if inputs is self._last_inputs:
            self._changed = factor.number if self._changed == NO_INPUT else ANY_INPUT

    def ask(self, workspace: Workspace, observed: int, kind: int, variable: str, form: int) -> tuple[float, ...] | None:
        """The answer to one of a program's questions, or None if the evidence is impossible."""
        program, inputs, memory = self._programs.fitted, workspace.inputs, workspace.memory
        if (
            program is None
            or inputs is not self._last_inputs
            or observed & program.lacks
            or variable not in program.questions[kind]
        ):
            program, memory = self._prepare(workspace, observed, kind, variable)
        steps, unpack = program.questions[kind][variable]
        possible = program.run(memory, inputs, self._changed, steps, form)
        self._changed = NO_INPUT
        return unpack(program.scratch) if possible else None

    def weigh_defaults(
        self, workspace: Workspace, observed: int, checked: str, defaults: Sequence[str], out: Table
    ) -> None:
        """Fill `out` with the log weight of each state of each default, on a program that can predict `checked`."""
        program, memory = self._prepare(workspace, observed, PREDICTION, checked)
        steps = array("I", [program.assumed[name] for name in defaults])
        program.run(memory, workspace.inputs, ANY_INPUT, steps, LOGS)
        out[:] = np.frombuffer(program.scratch, count=len(out), offset=8 * ANSWERS)

    def _prepare(self, workspace: Workspace, observed: int, kind: int, variable: str) -> tuple[Program, Table]:
        """A program that can answer, and the memory to run it on, which may last have seen other inputs."""
        programs = self._programs
        self._changed = ANY_INPUT
        program = programs.fitted
        if program is None or observed & program.lacks or variable not in program.questions[kind]:
            asked = variable if kind < WATCHED else None
            if not programs.may_refit(observed, asked):
                return self._detour()
            program = self._refit(observed, asked)
        self._last_inputs = workspace.inputs
        if workspace.fit != programs.fits:
            workspace.fit = programs.fits
            workspace.memory = np.zeros(program.floats) if self._shared_memory is None else self._shared_memory
        return program, workspace.memory

    def _refit(self, observed: int, asked: str | None) -> Program:
        self._shared_memory = self._last_inputs = None
        program = self._programs.refit(observed, asked)
        own_bytes = OWN_BYTES + 8 * (program.floats + len(self._programs.factors.initial))
        if program.time <= SHARED_TIME or own_bytes > self._bytes_per_pir:
            self._shared_memory = np.zeros(program.floats)
        return program

    def _detour(self) -> tuple[Program, Table]:
        self._last_inputs = None
        program = self._programs.detour()
        if self._general_memory is NO_MEMORY:
            self._general_memory = np.zeros(program.floats)
        return program, self._general_memory
