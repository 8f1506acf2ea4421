# SPDX-License-Identifier: MIT
"""The devices, and the graph of jobs on them."""
import atexit
import operator
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self, SupportsIndex, Unpack

import numpy as np
from numpy.typing import DTypeLike

from . import _het
from ._job import Borrowing, Options, describe, views_in, writes
from ._names import BASES, CLASSES, GOALS, ORIGINS, USES, Class, Goal, number_of
from ._wrapping import Wrapper
from .buffer import Buffer
from .event import Event, wait_with
from .graph import Graph
from .kernel import Kernel


@dataclass(frozen=True)
class Device:
    name: str
    engine: str
    description: str
    units: int
    memory_bytes: int
    flops: float
    profile_origin: str


@dataclass(frozen=True)
class Estimate:
    """What placement expects of one device for a whole job, and the share that it would get."""
    device: str
    eligible: bool
    chosen: bool
    share: float
    wait_s: float
    transfer_s: float
    run_s: float
    joules: float
    reason: str
    time_origin: str
    energy_origin: str


@dataclass(frozen=True)
class Access:
    """What a job does to one buffer argument. `basis` is "inferred", "checked" or "declared"."""
    name: str
    use: str
    basis: str
    footprint: str


class Explanation(list[Estimate]):
    """An estimate for each device, and what het has inferred of the job."""
    range: tuple[int, ...]
    can_split: bool
    split_reason: str
    accesses: list[Access]


@atexit.register
def _leave_jobs_after_ctrl_c() -> None:
    if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _het.note_interrupt()


class _Recording(threading.local):
    graph: Graph | None = None


class Context:
    """Leaving its `with` block waits for all jobs, and raises the first failure.

    The arrays that its buffers wrap then hold their results.
    """

    def __init__(self, *, goal: Goal | None = None, deadline: float = 0, engines: str | None = None,
                 threads: int = 0, device_memory: int = 0, work_class: Class | None = None,
                 weight: int = 0) -> None:
        for name, count, bits in ("threads", threads, 32), ("weight", weight, 32), (
                "device_memory", device_memory, 64):
            if not 0 <= operator.index(count) < 1 << bits:
                raise ValueError(f"{name} must be from 0 to 2^{bits} - 1, not {count}")
        self._native = _het.Context(
            number_of(goal, GOALS, "goal"),
            deadline,
            threads,
            device_memory,
            number_of(work_class, CLASSES, "work_class"),
            weight,
            engines,
        )
        self._wrapper = Wrapper(self._native)
        self._recording = _Recording()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After Ctrl-C or a timeout, the jobs may be ones that never end.
        if kind is None or (issubclass(kind, Exception) and not issubclass(kind, TimeoutError)):
            for event in [buffer._view()._ask("update") for buffer in self._wrapper.live()]:
                wait_with(event._native.done_within, None)
        if kind is None:
            self.wait()

    def devices(self) -> list[Device]:
        found = [Device(*device[:6], ORIGINS[device[6]]) for device in self._native.devices()]
        self._warn()
        return found

    def zeros(
        self,
        shape: SupportsIndex | Sequence[SupportsIndex],
        dtype: DTypeLike = np.float32,
        *,
        pinned: bool = False,
    ) -> Buffer:
        axes = shape if isinstance(shape, Sequence) else [shape]
        return Buffer(self._native, tuple(map(operator.index, axes)), np.dtype(dtype), pinned)

    def wrap(self, array: object, *, pinned: bool = False) -> Buffer:
        """A buffer in the memory of a NumPy array, or of anything with DLPack. Nothing is copied.

        Go through read() or update() for as long as it lives. Dropping it waits for its jobs, and
        leaves their results in the array.
        """
        buffer, new = self._wrapper.wrap(array, pinned=pinned)
        if not new and self._recording.graph is None:
            buffer._take_back()
        return buffer

    def submit(self, kernel: Kernel, *args: object, **options: Unpack[Options]) -> Event:
        """Queues a job. Given a plain array, it also waits, so that the array has the result."""
        job = describe(kernel, args, options)
        if job is None:
            event = self._run_on_arrays(kernel, args, options)
        else:
            if (graph := self._recording.graph) is not None:
                for param, view in views_in(kernel, args):
                    graph._buffers.add(view.buffer)
                    if writes(param, view):
                        graph._written.add(view.buffer)
            event = Event(self._native.submit(job), self._native)
        self._warn()
        return event

    def _run_on_arrays(self, kernel: Kernel, args: Sequence[object], options: Options) -> Event:
        with Borrowing(self._wrapper) as borrowed:
            job = borrowed.describe(kernel, args, **options)
            if self._recording.graph is not None:
                raise TypeError("a recorded job takes buffers, not plain arrays: wrap() them")
            for buffer in borrowed.buffers:
                buffer._take_back()
            event = borrowed.event = Event(self._native.submit(job), self._native)
            event.wait()
            for buffer in borrowed.buffers:
                buffer.read()
        return event

    def explain(self, kernel: Kernel, *args: object, **options: Unpack[Options]) -> Explanation:
        """Where the job would go if it were submitted now, what it would touch, and why."""
        with Borrowing(self._wrapper) as borrowed:
            native = borrowed.describe(kernel, args, **options)
            found = Explanation(Estimate(*each[:9], ORIGINS[each[9]], ORIGINS[each[10]])
                                for each in self._native.explain(native))
            sizes, found.can_split, found.split_reason, accesses = self._native.infer(native)
        found.range = tuple(sizes)
        found.accesses = [Access(kernel.params[arg].name, USES[use] or "", BASES[basis], footprint)
                          for arg, use, basis, footprint in accesses]
        return found

    @contextmanager
    def record(self) -> Iterator[Graph]:
        """What this thread submits inside the block isn't run, but becomes the graph."""
        self._native.record_begin()
        graph = self._recording.graph = Graph(self._native)
        try:
            yield graph
        finally:
            self._recording.graph = None
            recorded = self._native.record_end()
        graph._native = recorded

    def wait(self, timeout: float | None = None) -> None:
        """Waits for all jobs. Raises the first failure since the last call, or TimeoutError."""
        wait_with(self._native.wait_for, timeout)
        self._warn()

    def _warn(self) -> None:
        while (text := self._native.warning()) is not None:
            warnings.warn(text, RuntimeWarning, stacklevel=3)
