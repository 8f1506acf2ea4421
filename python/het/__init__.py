# SPDX-License-Identifier: MIT
"""Say what to compute, and het chooses among the CPU, GPUs and accelerators."""
from . import _het
from ._het import Error
from ._job import Options
from ._names import bfloat16
from .buffer import Axis, Buffer, View
from .builtins import axpy, conv2d, gemm, gemm_batched, potrf, reduce, softmax, syrk, trsm
from .context import Access, Context, Device, Estimate, Explanation
from .event import Event, Share
from .graph import Graph
from .kernel import Kernel, Local, Param

__version__ = _het.version()
__all__ = ["Access", "Axis", "Buffer", "Context", "Device", "Error", "Estimate", "Event",
           "Explanation", "Graph", "Kernel", "Local", "Options", "Param", "Share", "View", "axpy",
           "bfloat16", "conv2d", "gemm", "gemm_batched", "potrf", "reduce", "softmax", "syrk",
           "trsm"]
