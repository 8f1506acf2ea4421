# SPDX-License-Identifier: MIT
"""Jobs that are recorded once and replayed often."""
import os
from collections.abc import Iterable, Mapping

from . import _het
from .buffer import Buffer
from .event import Event


class Graph:
    """From Context.record()."""

    def __init__(self, context: _het.Context) -> None:
        self._context = context
        self._native: _het.Graph | None = None
        self._buffers: set[Buffer] = set()  # a wrapped one must outlive the graph
        self._written: set[Buffer] = set()

    def replay(self, swaps: Mapping[Buffer, Buffer] | None = None,
               after: Iterable[Event] = ()) -> Event:
        """Runs the jobs on what the buffers hold now. A value of `swaps` replaces its key."""
        pairs = list((swaps or {}).items())
        if any(old in self._written and not new.writable for old, new in pairs):
            raise ValueError("a read-only buffer can't stand in for one that the graph writes")
        native = self._recorded().replay([(old._native, new._native) for old, new in pairs],
                                         [event._native for event in after])
        return Event(native, self._context)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as a workload for `het sim`."""
        self._recorded().save(os.fspath(path))

    def follow(self, path: str | os.PathLike[str]) -> None:
        """Later replays follow the file that `het sim --plan` wrote."""
        self._recorded().follow(os.fspath(path))

    def _recorded(self) -> _het.Graph:
        if self._native is None:
            raise RuntimeError("the graph's recording hasn't been completed")
        return self._native
