# SPDX-License-Identifier: MIT
"""From the arguments of Context.submit() to a job."""
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Self, SupportsIndex, TypedDict, Unpack

from . import _het
from ._names import GOALS, USES, Goal, number_of
from ._wrapping import Lent, Wrapper
from .buffer import Buffer, View
from .event import Event
from .kernel import Kernel, Local, Param

Range = SupportsIndex | Sequence[SupportsIndex]
_HELD = Buffer, View


class Options(TypedDict, total=False):
    """Of a job. By default the range is inferred from the kernel."""
    range: Range
    group: Range
    device: str | None
    goal: Goal | None
    deadline: float
    after: Iterable[Event]


def _sizes(given: Range | None, what: str) -> list[int]:
    if given is None:
        return []
    if type(given) is int and 0 <= given < 1 << 64:
        return [given]
    sizes = [operator.index(size) for size in (given if isinstance(given, Sequence) else [given])]
    if not 1 <= len(sizes) <= 3 or not all(0 <= size < 1 << 64 for size in sizes):
        raise ValueError(f"{what} is one to three counts, not {given}")
    return sizes


def _set_options(job: _het.Job, *, range: Range | None = None, group: Range | None = None,
                 device: str | None = None, goal: Goal | None = None, deadline: float = 0,
                 after: Iterable[Event] = ()) -> None:
    job.set(_sizes(range, "range"), _sizes(group, "group"), device,
            0 if goal is None else number_of(goal, GOALS, "goal"), deadline,
            [event._native for event in after])


def writes(param: Param, arg: object) -> bool:
    return ((USES[arg.use] if isinstance(arg, View) else None) or param.use) != "read"


def views_in(kernel: Kernel, args: Sequence[object]) -> list[tuple[Param, View]]:
    return [(param, arg._view()) for param, arg in zip(kernel.params, args, strict=False)
            if param.kind == "buffer" and isinstance(arg, _HELD)]


def _check_axes(kernel: Kernel, args: Sequence[object]) -> None:
    """To het all axes but the last are rows, which is right only if rows are independent."""
    name = kernel.name.lower()
    flags = dict(zip((each.name for each in kernel.params), args, strict=False))
    batch_axes = None
    for param, view in views_in(kernel, args):
        shape = view.buffer.shape
        matrices = math.prod(shape[:-2])
        if len(shape) < 3 or len(view.rows) < view.buffer._matrix[0]:
            continue
        if name == "gemm_batched":
            batch_axes = batch_axes or shape[:-2]
            if matrices != flags.get("count"):
                raise ValueError(f"{name}: '{param.name}' has {matrices} matrices, "
                                 f"not {flags.get('count')}")
            if shape[:-2] != batch_axes:
                raise ValueError(f"{name}: '{param.name}' has the leading axes {shape[:-2]}, "
                                 f"not {batch_axes}")
        by_rows = {"gemm": param.name != "b" and not flags.get("trans_a"),
                   "trsm": param.name == "b" and not flags.get("left"),
                   "gemm_batched": True, "axpy": True, "reduce": True, "softmax": True}
        if matrices != 1 and not by_rows.get(name):
            raise ValueError(f"{name}: '{param.name}' must be a matrix, but has the shape "
                             f"{shape}; call it for each matrix or channel")


def describe(kernel: Kernel, args: Sequence[object], options: Options) -> _het.Job | None:
    """None if there is a plain array among `args`. The result is valid while they are."""
    if len(args) > len(kernel.params):
        raise TypeError(f"{kernel} takes at most {len(kernel.params)} arguments")
    natives = []
    has_axes = False
    for param, arg in zip(kernel.params, args, strict=False):
        if param.kind == "scalar":
            natives.append(kernel._scalar(param, arg))
        elif param.kind == "local":
            if not isinstance(arg, Local) or not 0 <= arg.bytes < 1 << 32:
                raise TypeError(f"{kernel.name}: '{param.name}' takes a het.Local(bytes)")
            natives.append(_het.Arg.local(arg.bytes))
        elif isinstance(arg, _HELD):
            buffer = arg.buffer if isinstance(arg, View) else arg
            if not buffer.writable and writes(param, arg):
                raise ValueError(f"{kernel.name} writes '{param.name}', which is read-only")
            has_axes = has_axes or len(buffer.shape) > 2
            natives.append(arg._arg)
        else:
            return None
    if has_axes and kernel.builtin:
        _check_axes(kernel, args)
    job = _het.Job(kernel._native, natives)
    if options:
        _set_options(job, **options)
    return job


class Borrowing:
    """Buffers that stand for the plain arrays of one call.

    Leaving its `with` block lets go of the arrays, which a traceback would hold on to.
    """

    def __init__(self, wrapper: Wrapper) -> None:
        self.buffers: list[Buffer] = []
        self.event: Event | None = None  # once the job is submitted
        self._wrapper = wrapper
        self._lent: Lent = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.event is not None and not self.event.done():  # Ctrl-C has ended the wait
            self._wrapper.abandon(self.event, self._lent)
            self.event.cancel()
            return
        for buffer in self._lent:
            buffer._native.release()

    def describe(self, kernel: Kernel, args: Sequence[object],
                 **options: Unpack[Options]) -> _het.Job:
        """The result is valid while this and `args` are."""
        held = list(args)
        plain = [(not writes(param, arg), index, param)
                 for index, (param, arg) in enumerate(zip(kernel.params, args, strict=False))
                 if param.kind == "buffer" and not isinstance(arg, _HELD)]
        # Outputs first, so that an input that is the same array gets the same buffer.
        for only_read, index, param in sorted(plain):
            try:
                buffer, _ = self._wrapper.wrap(args[index], only_read=only_read, lent=self._lent)
            except (TypeError, ValueError) as error:
                raise type(error)(f"{kernel.name}: '{param.name}': {error}") from None
            held[index] = buffer
            self.buffers.append(buffer)
        job = describe(kernel, held, options)
        assert job is not None
        return job
