"""A model's steps: how time is cut up, and which variables have a copy in each step.

Inside the code, a step of time is called a slice, as in the literature, since a step is also what a report causes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from stream.model.document import Cursor
from stream.model.file import ModelFile
from stream.model.variable import Variable, parents_first

DEFAULT_REWIND = 32
MAX_REWIND = 4096


@dataclass(frozen=True, slots=True)
class Timing:
    step: int
    offset: int
    rewind: int
    """How many slices before the present one can still be changed."""

    def slice_of(self, time: int) -> int:
        return (time - self.offset) // self.step

    def start_of(self, index: int) -> int:
        return index * self.step + self.offset


def read_timing(file: ModelFile, at: Cursor) -> Timing | None:
    if file.step is None:
        for key in file.model_fields_set & {"offset", "rewind"}:
            raise (at / key).error(f"{key} needs a step, such as `step: 10m`.")
        return None
    if not file.step:
        raise (at / "step").error("A step must be longer than 0.")
    rewind = DEFAULT_REWIND if file.rewind is None else file.rewind // file.step
    if rewind > MAX_REWIND:
        raise (at / "rewind").error(f"rewind is {rewind:,} steps, and the limit is {MAX_REWIND:,}. Take a longer step.")
    return Timing(file.step, file.offset % file.step, rewind)


def mark_changing(variables: Mapping[str, Variable], timing: Timing | None, at: Cursor) -> dict[str, Variable]:
    """The same variables, with `changes` set on those that draw on earlier steps, and on all their descendants."""
    marked = dict(variables)
    for name, variable in variables.items():
        if (gaussian := variable.gaussian) and (gaussian.summary or gaussian.is_counter):
            for each in (name, gaussian.summary.subject if gaussian.summary else name):
                marked[each] = replace(variables[each], changes=True)
    for name in parents_first(variables):
        variable = variables[name]
        if variable.then or any(marked[parent].changes for parent in variable.parents):
            marked[name] = replace(variable, changes=True)
    for name, variable in marked.items():
        if variable.changes and timing is None:
            raise at.error(f"{name} changes with time, so the model needs a step, such as `step: 10m`.")
        if variable.otherwise is not None and not variable.changes:
            raise (at / "variables" / name / "otherwise").error(
                f"{name} is fixed, so it has no steps for `otherwise` to fill. Give it `fresh: true`."
            )
        for previous in variable.then.previous if variable.then else ():
            if not marked[previous].changes:
                raise (at / "variables" / name / "then" / "previous").error(
                    f"{previous} is fixed, so it has no previous copy. Name it among {name}'s parents instead."
                )
    return marked
