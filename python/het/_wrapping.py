# SPDX-License-Identifier: MIT
"""Other libraries' arrays as buffers.

het orders jobs by buffer, so two buffers must not share memory that either's jobs write.
"""
import math
import threading
from collections.abc import MutableMapping
from weakref import WeakKeyDictionary

import numpy as np

from . import _het
from .buffer import Buffer

_DLPACK_KINDS = {0: "i", 1: "u", 2: "f"}

Wrapped = MutableMapping[Buffer, range]


class Wrapper:
    def __init__(self, context: _het.Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._live: Wrapped = WeakKeyDictionary()

    def wrap(self, array: object, *, pinned: bool = False, only_read: bool = False,
             lent: Wrapped | None = None) -> tuple[Buffer, bool]:
        """Also says whether the buffer is new: there may be one that wraps just this array.

        With `lent`, a new one is for a single call, and is entered there.
        """
        foreign = _het.Foreign(array)
        address, kind, size, axes, writable = foreign.describe()
        if kind not in _DLPACK_KINDS:
            raise TypeError("het takes arrays of integers, float32 and float64")
        shape, dtype = tuple(axes), np.dtype(f"{_DLPACK_KINDS[kind]}{size}")
        memory = range(address, address + math.prod(shape) * size)
        writable = writable and not only_read
        with self._lock:
            for other, its in [*self._live.items(), *(lent or {}).items()]:
                if max(its.start, memory.start) >= min(its.stop, memory.stop):
                    continue
                if (its, other.shape, other.dtype) == (memory, shape, dtype) and (
                        only_read or other.writable == writable):
                    return other, False
                if writable or other.writable:
                    raise ValueError(f"the array shares memory with {other}; use views of one "
                                     "buffer instead")
            buffer = Buffer(self._context, shape, dtype, pinned, foreign, writable)
            (self._live if lent is None else lent)[buffer] = memory
            return buffer, True
