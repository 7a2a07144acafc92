"""How kernels are compiled, and the three machine operations that numba does not offer by name."""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numba.core.caching
import numba.core.cgutils
import numba.extending
from llvmlite import ir  # type: ignore[import-untyped, unused-ignore]

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer = Any
"""An address from `at`. It is indexed like an array, and costs one word to pass where an array costs seven."""

_numba: Any = numba  # Its type hints do not cover extending it.
types, cgutils = _numba.types, _numba.core.cgutils
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _numba.extending.intrinsic(prefer_literal=True)

# Kernels allocate nothing, so they need no reference counts, which would cost more than a small message does.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# numba notices a change to a kernel's own file, but not to those of the functions that it calls.
_EDITION = crc32(b"".join(source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))))


class _Cache(_numba.core.caching.FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so a file that cannot be read or written must not end the run."""

    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        try:
            super().save_overload(*entry)
        except Exception as error:
            _warn_of_unsaved(self.cache_path, getattr(error, "strerror", None) or "a damaged file")


@cache
def _warn_of_unsaved(folder: str, cause: str) -> None:
    logging.getLogger(__name__).warning(
        "Compiled kernels cannot be kept in %s (%s), so the next run compiles them again.", folder, cause
    )


def cached(function: Function, **options: Any) -> Function:
    """Compile a function on first use, and keep it on disk."""
    dispatcher = _numba.njit(**options)(function)
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder can be written.
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{_EDITION:08x}"
    return cached(function, **_OPTIONS)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def shared(function: Function) -> Function:
    """Let both kernels and Python call a function."""
    return cast(Function, _numba.extending.register_jitable(**_OPTIONS)(function))


def entry_point(function: Function, *examples: object) -> Function:
    """The kernel for arguments of just these types, which it no longer checks on each call."""
    return cast(Function, cast(Any, function).compile(tuple(map(_numba.typeof, examples))))


def is_compiled(function: Any) -> bool:
    """Whether a kernel is in memory or on disk."""
    folder, python = function.stats.cache_path, f"py{sys.version_info.major}{sys.version_info.minor}"
    return bool(
        function.signatures or (folder and any(Path(folder).glob(f"*.{function.__qualname__}-*.{python}*.nbi")))
    )


@_intrinsic
def at(_: Any, array: Any, offset: Any) -> Any:
    """The address of `array[offset]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = (
            values[0]
            if isinstance(array, types.CPointer)
            else context.make_array(array)(context, builder, values[0]).data
        )
        return builder.gep(start, [values[1]])

    return types.CPointer(array.dtype)(array, types.intp), generate


@_intrinsic
def fused(_: Any, x: Any, y: Any, z: Any) -> Any:
    """`x * y + z`, rounded once."""
    return types.float64(x, y, z), lambda context, builder, signature, values: builder.fma(*values)


@_intrinsic
def add_rows(_: Any, lanes: Any, out: Any, left: Any, right: Any, terms: Any) -> Any:
    """`out[o : o + lanes] = sum(left[l] * right[r : r + lanes])` over the leading terms (o, l, r) that share their o.

    Returns the address of the next term. The sum stays in vector registers, which numba's own loops achieve only for
    rows far longer than most variables' states. `lanes` must be a constant.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, out, left, right, terms = values
        vector = ir.VectorType(ir.DoubleType(), lanes.literal_value)
        index = ir.IntType(32)

        def field(term: Any, number: int) -> Any:
            return builder.zext(builder.load(builder.gep(term, [index(number)])), cgutils.intp_t)

        def row(start: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(start, [offset]), vector.as_pointer())

        target = field(terms, 0)
        total = cgutils.alloca_once_value(builder, vector(None))
        cursor = cgutils.alloca_once_value(builder, terms)
        loop, done = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        term = builder.load(cursor)
        weight = builder.insert_element(vector(None), builder.load(builder.gep(left, [field(term, 1)])), index(0))
        weights = builder.shuffle_vector(weight, weight, ir.VectorType(index, vector.count)(None))
        product = builder.fmul(weights, builder.load(row(right, field(term, 2)), align=8), flags=["contract"])
        builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        following = builder.gep(term, [index(3)])
        builder.store(following, cursor)
        builder.cbranch(builder.icmp_unsigned("==", field(following, 0), target), loop, done)
        builder.position_at_end(done)
        builder.store(builder.load(total), row(out, target), align=8)
        return following

    return terms(lanes, out, left, right, terms), generate
