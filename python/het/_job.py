# SPDX-License-Identifier: MIT
"""From the arguments of Context.submit() to a job."""
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Self, SupportsIndex

from . import _het
from ._names import GOALS, USES, Goal, number_of
from ._wrapping import Lent, Wrapper
from .buffer import Buffer, View
from .event import Event
from .kernel import Kernel, Local

Range = SupportsIndex | Sequence[SupportsIndex]


def _sizes(given: Range | None, what: str) -> list[int]:
    if given is None:
        return []
    sizes = [operator.index(size) for size in (given if isinstance(given, Sequence) else [given])]
    if not 1 <= len(sizes) <= 3 or not all(0 <= size < 1 << 64 for size in sizes):
        raise ValueError(f"{what} is one to three counts, not {given}")
    return sizes


class Job:
    """Leaving its `with` block lets go of the plain arrays, which a traceback would hold on to."""

    def __init__(self, wrapper: Wrapper, kernel: Kernel) -> None:
        self.kernel = kernel
        self.views: dict[int, View] = {}
        self.borrowed: list[Buffer] = []  # those that stand for plain arrays
        self.event: Event | None = None  # once such a job is submitted
        self._wrapper = wrapper
        self._lent: Lent = {}
        self._after: list[Event] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.event is not None and not self.event.done():  # Ctrl-C has ended the wait
            self._wrapper.abandon(self.event, self._lent)
            self.event.cancel()
            return
        for buffer in self._lent:
            buffer._native.release()

    def describe(self, args: Sequence[object], *, range: Range | None = None,
                 group: Range | None = None, device: str | None = None, goal: Goal | None = None,
                 deadline: float = 0, after: Iterable[Event] = ()) -> _het.Job:
        """The result is valid while this is."""
        kernel = self.kernel
        if len(args) > len(kernel.params):
            raise TypeError(f"{kernel} takes at most {len(kernel.params)} arguments")
        self.views = self._views(args)
        if kernel.builtin:
            self._check_axes(args)
        sizes = _sizes(range, "range")
        groups = _sizes(group, "group")
        self._after = list(after)
        return _het.Job(
            kernel._native, [self._arg(index, arg) for index, arg in enumerate(args)],
            len(sizes) or _het.INFER_RANGE,
            (sizes + [0] * 3)[:3], (groups + [1] * 3)[:3] if groups else [0] * 3, device,
            number_of(goal, GOALS, "goal"), deadline, [event._native for event in self._after])

    def _writes(self, index: int, arg: object) -> bool:
        use = USES[arg.use] if isinstance(arg, View) else None
        return (use or self.kernel.params[index].use) != "read"

    def _views(self, args: Sequence[object]) -> dict[int, View]:
        views = {}
        # Outputs first, so that an input that is the same array gets the same buffer.
        for index in sorted(
            range(len(args)), key=lambda index: not self._writes(index, args[index])
        ):
            arg, param = args[index], self.kernel.params[index]
            if param.kind != "buffer":
                continue
            if not isinstance(arg, Buffer | View):
                try:
                    arg, _ = self._wrapper.wrap(arg, only_read=not self._writes(index, arg),
                                                lent=self._lent)
                except (TypeError, ValueError) as error:
                    raise type(error)(f"{self.kernel.name}: '{param.name}': {error}") from None
                self.borrowed.append(arg)
            views[index] = arg._view()
            if self._writes(index, arg) and not views[index].buffer.writable:
                raise ValueError(f"{self.kernel.name} writes '{param.name}', which is read-only")
        return views

    def _check_axes(self, args: Sequence[object]) -> None:
        """To het all axes but the last are rows, which is right only if rows are independent."""
        name = self.kernel.name.lower()
        for index, view in self.views.items():
            buffer, param = view.buffer, self.kernel.params[index].name
            if math.prod(buffer.shape[:-2]) == 1 or len(view.rows) < buffer._matrix[0]:
                continue
            flags = dict(zip((each.name for each in self.kernel.params), args, strict=False))
            by_rows = {"gemm": param != "b" and not flags.get("trans_a"),
                       "trsm": param == "b" and not flags.get("left"),
                       "axpy": True, "reduce": True, "softmax": True}
            if not by_rows.get(name):
                raise ValueError(f"{name}: '{param}' must be a matrix, but has the shape "
                                 f"{buffer.shape}; call it for each matrix or channel")

    def _arg(self, index: int, arg: object) -> _het.Arg:
        param = self.kernel.params[index]
        if param.kind == "buffer":
            return self.views[index]._arg()
        if param.kind == "scalar":
            return self.kernel._scalar(param, arg)
        if not isinstance(arg, Local) or not 0 <= arg.bytes < 1 << 32:
            raise TypeError(f"{self.kernel.name}: '{param.name}' takes a het.Local(bytes)")
        return _het.Arg.local(arg.bytes)

    def written(self) -> list[Buffer]:
        return [view.buffer for index, view in self.views.items() if self._writes(index, view)]
