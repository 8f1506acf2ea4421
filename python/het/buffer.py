# SPDX-License-Identifier: MIT
"""Arrays that het moves, and how jobs touch them."""
import functools
import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _het
from ._names import DIMS, USES, Use, number_of, type_of
from .event import Event


@dataclass(frozen=True)
class Axis:
    """Work-item i along `dim` touches `step` elements from i * step, and `halo` more each side.

    With no `dim`, any work-item may touch the whole axis.
    """
    dim: Literal["x", "y", "z"] | None = None
    step: int = 1
    halo: int = 0
    per_group: bool = False

    def _numbers(self) -> tuple[int, int, int, int]:
        if not (0 < self.step < 1 << 64 and 0 <= self.halo < 1 << 32):
            raise ValueError(f"{self} needs a step from 1, and a halo from 0 to 2^32 - 1")
        dim = number_of(self.dim, DIMS, "dim")
        return (dim, self.per_group, self.halo, self.step) if dim else (0, 0, 0, 0)


_ALL = Axis()


class _Elements:
    """What a buffer and a view of it both offer."""

    def _view(self) -> "View":
        raise NotImplementedError

    def __getitem__(self, index: slice | tuple[slice, slice]) -> "View":
        """Slices of the rows and the columns. For a vector, a lone slice is of its elements."""
        view = self._view()
        if not isinstance(index, tuple):
            index = (slice(None), index) if len(view.buffer.shape) < 2 else (index, slice(None))
        if len(index) != 2 or any(not isinstance(s, slice) or s.step not in (None, 1)
                                  for s in index):
            raise TypeError("a view is one or two slices without a step; read() gives elements")
        return replace(view, rows=view.rows[index[0]], cols=view.cols[index[1]])

    def each(self, step: int = 1, halo: int = 0) -> "View":
        """Work-item i touches only element i, counting row after row; or as Axis says."""
        return replace(self._view(), footprint=(_ALL, Axis("x", step, halo)), flat=True)

    def touching(self, rows: Axis = _ALL, cols: Axis = _ALL) -> "View":
        return replace(self._view(), footprint=(rows, cols), flat=False)

    def used_as(self, use: Use) -> "View":
        """Overrides the use that the kernel's parameter gives."""
        return replace(self._view(), use=number_of(use, USES, "use"))

    def read(self) -> NDArray[Any]:
        """Waits for the jobs that write the elements, and gives them without a copy.

        The array holds until you next submit a job that writes them.
        """
        array = self._acquire("read")
        array.flags.writeable = False
        return array

    def update(self) -> NDArray[Any]:
        """Likewise, to change them, until you next submit a job that touches them."""
        return self._acquire("update")

    def write(self) -> NDArray[Any]:
        """Likewise, to set all of them. Their old values aren't brought back."""
        return self._acquire("write")

    def fetch(self) -> Event:
        """Has them brought to the host as soon as they are final, without waiting."""
        view = self._view()
        return view._ask("read")

    def __array__(self, dtype: np.dtype[Any] | None = None,
                  copy: bool | None = None) -> NDArray[Any]:
        array = self.read()
        return np.array(array, dtype=dtype) if copy else array

    def __dlpack__(self, **options: Any) -> Any:
        """As update(), unless the buffer wraps a read-only array."""
        return (self.update() if self._view().buffer.writable else self.read()).__dlpack__(
            **options
        )

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def _acquire(self, use: Use) -> NDArray[Any]:
        view = self._view()
        buffer = view.buffer
        if use != "read" and not buffer.writable:
            raise ValueError("the buffer wraps a read-only array")
        view._ask(use).wait()
        array = buffer._native.bytes(buffer._memory_owner).view(buffer.dtype)
        if (len(view.rows), len(view.cols)) == buffer._matrix:
            return array.reshape(buffer.shape)
        tile = array.reshape(buffer._matrix)[view.rows.start:view.rows.stop,
                                             view.cols.start:view.cols.stop]
        return tile.reshape(-1) if len(buffer.shape) < 2 else tile


class Buffer(_Elements):
    """From Context.wrap() or zeros(). To het its last axis is the columns, and the rest rows."""

    def __init__(self, context: _het.Context, shape: tuple[int, ...], dtype: np.dtype[Any],
                 pinned: bool, foreign: _het.Foreign | None = None, writable: bool = True) -> None:
        if not all(0 <= size < 1 << 56 for size in (*shape, math.prod(shape[:-1]))):
            raise ValueError(f"{shape} is no shape for a buffer")
        self.shape, self.dtype, self.writable = shape, dtype, writable
        self._context = context
        self._matrix = math.prod(shape[:-1]), math.prod(shape[-1:])
        self._native = _het.Buffer(context, type_of(dtype), *self._matrix, pinned, foreign)
        # Arrays from read() keep this alive. Were it a wrapping buffer, they would put off its
        # write-back.
        self._memory_owner = foreign or self._native

    @functools.cached_property
    def _arg(self) -> _het.Arg:
        return self._view()._arg

    def __repr__(self) -> str:
        return f"<het.Buffer {self.shape} of {self.dtype}>"

    def _take_back(self) -> None:
        """Makes the host's copy the only one. A failure on it is left to Context.wait()."""
        self._view()._ask("update")
        self._view()._ask("write").wait()

    def _view(self) -> "View":
        return View(self, range(self._matrix[0]), range(self._matrix[1]))


@dataclass(frozen=True)
class View(_Elements):
    """A rectangle of a buffer, and how a job touches it."""
    buffer: Buffer
    rows: range
    cols: range
    footprint: tuple[Axis, Axis] = (_ALL, _ALL)
    flat: bool = False
    use: int = 0

    def _view(self) -> "View":
        return self

    def _rect(self) -> tuple[int, int, int, int]:
        return self.rows.start, self.cols.start, len(self.rows), len(self.cols)

    def _ask(self, use: Use) -> Event:
        native = self.buffer._native.acquire(self._rect(), USES.index(use))
        return Event(native, self.buffer._context)

    @functools.cached_property
    def _arg(self) -> _het.Arg:
        return _het.Arg.view(self.buffer._native, self.use, self._rect(), self.flat,
                             self.footprint[0]._numbers(), self.footprint[1]._numbers())
