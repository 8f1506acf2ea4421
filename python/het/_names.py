# SPDX-License-Identifier: MIT
"""het.h's enumerations. Each tuple is in the order of their numbers."""
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

Goal = Literal["time", "energy", "balanced"]
Class = Literal["realtime", "interactive", "batch"]
Use = Literal["read", "write", "update", "sum", "min", "max"]

GOALS = None, "time", "energy", "balanced"
CLASSES = None, "realtime", "interactive", "batch"
USES = None, "read", "write", "update", "sum", "min", "max"
DIMS = None, "x", "y", "z"
ORIGINS = "modelled", "measured", "simulated"
BASES = "declared", "inferred", "checked"
KINDS = "scalar", "buffer", "local"
TYPES = None, "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", \
    "float32", "float64", "float16", "bfloat16"

# NumPy has no such type. This one holds its bits, and ml_dtypes' serves as well.
bfloat16: np.dtype[Any] = np.dtype([("bfloat16", np.uint16)])


def number_of(name: str | None, names: Sequence[str | None], what: str) -> int:
    known = name.lower() if isinstance(name, str) else name
    if known not in names:
        raise ValueError(f"{what} must be one of {', '.join(filter(None, names))}, not {name!r}")
    return names.index(known)


def type_of(dtype: np.dtype[Any]) -> int:
    name = "bfloat16" if dtype == bfloat16 else dtype.name
    if name not in TYPES or not dtype.isnative:
        raise TypeError(f"het takes {', '.join(filter(None, TYPES))} in the machine's byte order, "
                        f"not {dtype}")
    return TYPES.index(name)
