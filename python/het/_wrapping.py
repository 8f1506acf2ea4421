# SPDX-License-Identifier: MIT
"""Other libraries' arrays as buffers.

het orders jobs by buffer, so two buffers must not share memory that either's jobs write.
"""
import math
import threading
from weakref import WeakKeyDictionary

import numpy as np

from . import _het
from .buffer import Buffer

_DLPACK_KINDS = {0: "i", 1: "u", 2: "f"}


class Wrapper:
    def __init__(self, context: _het.Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._live: WeakKeyDictionary[Buffer, range] = WeakKeyDictionary()

    def wrap(self, array: object, pinned: bool = False, only_read: bool = False) -> Buffer:
        """Gives the buffer that already wraps just this array, if there is one."""
        foreign = _het.Foreign(array)
        address, kind, size, axes, writable = foreign.describe()
        if kind not in _DLPACK_KINDS:
            raise TypeError("het takes arrays of integers, float32 and float64")
        shape, dtype = tuple(axes), np.dtype(f"{_DLPACK_KINDS[kind]}{size}")
        memory = range(address, address + math.prod(shape) * size)
        writable = writable and not only_read
        with self._lock:
            for other, its in list(self._live.items()):
                if max(its.start, memory.start) >= min(its.stop, memory.stop):
                    continue
                if (its, other.shape, other.dtype) == (memory, shape, dtype) and (
                        only_read or other.writable == writable):
                    return other
                if writable or other.writable:
                    raise ValueError(f"the array shares memory with {other}; use views of one "
                                     "buffer instead")
            buffer = Buffer(self._context, shape, dtype, pinned, foreign, writable)
            self._live[buffer] = memory
            return buffer
