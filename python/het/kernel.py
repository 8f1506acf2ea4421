# SPDX-License-Identifier: MIT
"""Kernels, and their scalar arguments."""
import operator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from . import _het
from ._names import KINDS, TYPES, USES


@dataclass(frozen=True)
class Local:
    """Scratch memory of each work-group, for a `local` pointer."""
    bytes: int


@dataclass(frozen=True)
class Param:
    name: str
    kind: str
    dtype: str | None
    use: str | None


class Kernel:
    """It belongs to no context, and is compiled for a device when that first needs it."""

    def __init__(self, name: str, source: str | None = None) -> None:
        """The kernel of that name in an OpenCL C source, or without one, the built-in."""
        if "\0" in name + (source or ""):
            raise ValueError("a kernel's name and source can't have a NUL in them")
        self.name, self.builtin = name, source is None
        self._native = (_het.Kernel.builtin(name) if source is None
                        else _het.Kernel.opencl(name, source))
        self.params = [Param(name, KINDS[kind], TYPES[dtype], USES[use])
                       for name, kind, dtype, use in self._native.params()]

    def __repr__(self) -> str:
        return f"<het.Kernel {self.name}({', '.join(param.name for param in self.params)})>"

    def _scalar(self, param: Param, value: Any) -> _het.Arg:
        where = f"{self.name}: '{param.name}'"
        dtype = "float64" if self.builtin else param.dtype
        if dtype is None:
            if not isinstance(value, bytes | np.ndarray | np.void):
                raise TypeError(f"{where} takes the bytes of a vector or struct, or an array")
            return _het.Arg.scalar(0, value if isinstance(value, bytes) else value.tobytes())
        if dtype.startswith("float"):
            if not isinstance(value, Real | np.bool_):
                raise TypeError(f"{where} takes a number, not {type(value).__name__}")
        elif not hasattr(value, "__index__"):
            raise TypeError(f"{where} takes an integer, not {type(value).__name__}")
        elif not np.iinfo(dtype).min <= operator.index(value) <= np.iinfo(dtype).max:
            raise OverflowError(f"{where} is {dtype}, which can't hold {value}")
        return _het.Arg.scalar(TYPES.index(dtype), np.array(value, dtype).tobytes())
