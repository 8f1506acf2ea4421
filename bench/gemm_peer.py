# SPDX-License-Identifier: MIT
"""Usage: gemm_peer.py SECONDS N...   The median time of PyTorch's gemm on the CPU at each size."""
import statistics
import sys
import time

import torch


def median_time(n: int, seconds: float) -> float:
    a, b, c = (torch.rand(n, n) for _ in range(3))
    torch.mm(a, b, out=c)
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        torch.mm(a, b, out=c)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


print(*(median_time(int(n), float(sys.argv[1])) for n in sys.argv[2:]))
