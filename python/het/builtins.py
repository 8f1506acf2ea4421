# SPDX-License-Identifier: MIT
"""The built-in kernels. Each submits one job, on buffers, views or plain arrays."""
import functools
import math
from typing import Literal, Unpack

from ._job import Options
from ._names import number_of
from .context import Context
from .event import Event
from .kernel import Kernel

_builtin = functools.cache(Kernel)


def gemm(context: Context, a: object, b: object, c: object, *, alpha: float = 1, beta: float = 0,
         trans_a: bool = False, trans_b: bool = False, **options: Unpack[Options]) -> Event:
    """c = alpha op(a) op(b) + beta c"""
    return context.submit(_builtin("gemm"), a, b, c, alpha, beta, trans_a, trans_b, **options)


def gemm_batched(context: Context, a: object, b: object, c: object, *, count: int | None = None,
                 alpha: float = 1, beta: float = 0, trans_a: bool = False, trans_b: bool = False,
                 **options: Unpack[Options]) -> Event:
    """gemm on each matrix of arrays of three or more axes, or on `count` stacked matrices."""
    if count is None:
        shape = getattr(c, "shape", ())
        if len(shape) < 3:
            raise ValueError("gemm_batched needs a count, or a c of three or more axes")
        count = math.prod(shape[:-2])
    return context.submit(_builtin("gemm_batched"), a, b, c, count, alpha, beta, trans_a, trans_b,
                          **options)


def axpy(context: Context, alpha: float, x: object, y: object, **options: Unpack[Options]) -> Event:
    """y += alpha x"""
    return context.submit(_builtin("axpy"), alpha, x, y, **options)


def reduce(context: Context, x: object, out: object, op: Literal["sum", "min", "max"] = "sum",
           **options: Unpack[Options]) -> Event:
    """The one element of `out` becomes the sum, minimum or maximum of x."""
    return context.submit(_builtin("reduce"), x, out, number_of(op, ("sum", "min", "max"), "op"),
                          **options)


def conv2d(context: Context, image: object, filter: object, out: object,
           **options: Unpack[Options]) -> Event:
    """Slides the filter, unflipped, over the image: padded with zeros if `out` has its shape."""
    return context.submit(_builtin("conv2d"), image, filter, out, **options)


def softmax(context: Context, x: object, y: object, **options: Unpack[Options]) -> Event:
    """Each row of y becomes the softmax of that of x."""
    return context.submit(_builtin("softmax"), x, y, **options)


def potrf(context: Context, a: object, **options: Unpack[Options]) -> Event:
    """The lower triangle of a becomes L, where a = L L'. It fails with EDOM if there is none."""
    return context.submit(_builtin("potrf"), a, **options)


def trsm(context: Context, lower: object, b: object, *, left: bool = False,
         transpose: bool | None = None, **options: Unpack[Options]) -> Event:
    """b = b inv(op(lower)), or inv(op(lower)) b if `left`. By default, transpose = not left."""
    return context.submit(_builtin("trsm"), lower, b, left,
                          not left if transpose is None else transpose, **options)


def syrk(context: Context, a: object, c: object, *, alpha: float = -1, beta: float = 1,
         **options: Unpack[Options]) -> Event:
    """The lower triangle of c = alpha a a' + beta c."""
    return context.submit(_builtin("syrk"), a, c, alpha, beta, **options)
