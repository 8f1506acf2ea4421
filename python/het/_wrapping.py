# SPDX-License-Identifier: MIT
"""Other libraries' arrays as buffers.

het orders jobs by buffer, so two buffers must not share memory that either's jobs write.
"""
import itertools
import math
import threading
import weakref
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _het
from ._names import bfloat16
from ._spans import Spans
from .buffer import Buffer
from .event import Event

# By DLPack's code and the size in bytes.
_DLPACK_TYPES: dict[tuple[int, int], np.dtype[Any]] = {(4, 2): bfloat16} | {
    (code, size): np.dtype(f"{kind}{size}")
    for code, kind in enumerate("iuf") for size in (1, 2, 4, 8) if (kind, size) != ("f", 1)}


def _is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "V" and (dtype == bfloat16 or dtype.name == "bfloat16")


class Layout(NamedTuple):
    memory: range
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    writable: bool

    def serves(self, wanted: "Layout", only_read: bool) -> bool:
        return self[:3] == wanted[:3] and (only_read or self.writable == wanted.writable)

    def clashes(self, other: "Layout") -> bool:
        return (self.writable or other.writable) and (
            max(self.memory.start, other.memory.start) < min(self.memory.stop, other.memory.stop))


Lent = dict[Buffer, Layout]


class Wrapper:
    def __init__(self, context: _het.Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._live: dict[int, tuple[weakref.ref[Buffer], Layout]] = {}
        self._by_layout: dict[Layout, int] = {}
        self._spans = {False: Spans(), True: Spans()}  # by whether they are writable
        # A buffer may be dropped by the garbage collector at any time, also under the lock.
        self._dropped: deque[int] = deque()
        self._abandoned: list[tuple[Event, list[Buffer]]] = []

    def wrap(self, array: object, *, pinned: bool = False, only_read: bool = False,
             lent: Lent | None = None) -> tuple[Buffer, bool]:
        """Also says whether the buffer is new: there may be one that wraps just this array.

        With `lent`, a new one is for a single call, and is entered there.
        """
        dtype = None
        if isinstance(array, np.ndarray) and _is_bfloat16(array.dtype):  # NumPy can't export it
            dtype, array = array.dtype, array.view(np.uint16)
        foreign = _het.Foreign(array)
        address, kind, size, axes, writable = foreign.describe()
        if (kind, size) not in _DLPACK_TYPES:
            raise TypeError("het takes arrays of integers, and of floats of 16 to 64 bits")
        layout = Layout(range(address, address + math.prod(axes) * size), tuple(axes),
                        _DLPACK_TYPES[kind, size] if dtype is None else dtype,
                        writable and not only_read)
        with self._lock:
            self._forget_dropped()
            for other, its in itertools.chain((lent or {}).items(), self._near(layout)):
                if layout.memory and its.serves(layout, only_read):
                    return other, False
                if its.clashes(layout):
                    raise ValueError(f"the array shares memory with {other}; use views of one "
                                     "buffer instead")
            buffer = Buffer(self._context, layout.shape, layout.dtype, pinned, foreign,
                            layout.writable)
            if lent is None:
                self._enter(buffer, layout)
            else:
                lent[buffer] = layout
        return buffer, True

    def live(self) -> list[Buffer]:
        with self._lock:
            found = [reference() for reference, _ in self._live.values()]
        return [buffer for buffer in found if buffer is not None]

    def abandon(self, event: Event, lent: Lent) -> None:
        """Keeps a call's buffers while its job runs, so that later jobs on the arrays follow it."""
        with self._lock:
            for buffer, layout in lent.items():
                buffer._native.abandon()
                buffer._view()._ask("write")  # so that no late write-back overwrites newer data
                self._enter(buffer, layout)
            self._abandoned.append((event, list(lent)))

    def _enter(self, buffer: Buffer, layout: Layout) -> None:
        if layout.memory:
            number, dropped = next(self._numbers), self._dropped
            self._live[number] = weakref.ref(buffer, lambda _: dropped.append(number)), layout
            self._by_layout[layout] = number
            self._spans[layout.writable].add(layout.memory, number)

    def _forget_dropped(self) -> None:
        if self._abandoned:
            self._abandoned = [each for each in self._abandoned if not each[0].done()]
        while self._dropped:
            number = self._dropped.popleft()
            _, layout = self._live.pop(number)
            self._spans[layout.writable].remove(layout.memory, number)
            if self._by_layout.get(layout) == number:
                del self._by_layout[layout]

    def _near(self, layout: Layout) -> Iterable[tuple[Buffer, Layout]]:
        """The live buffers that may serve for the layout, or clash with it."""
        if not self._live:
            return
        others = (self._spans[False].overlapping(layout.memory) if layout.writable
                  else [self._by_layout.get(layout, -1)])
        for number in itertools.chain(self._spans[True].overlapping(layout.memory), others):
            if (entry := self._live.get(number)) and (buffer := entry[0]()) is not None:
                yield buffer, entry[1]
