# SPDX-License-Identifier: MIT
"""What a tiny call costs from Python, beside CuPy's in the interpreter $HET_BENCH_PYTHON."""
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

CALLS, ROUNDS = 5000, 7


def seconds_a_call(call: Callable[[], object], result: Callable[[], Any]) -> float:
    """Each call adds 1 to all of `result()`."""
    times = []
    for done in range(1, ROUNDS + 1):
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        right = (result() == done * CALLS).all()
        times.append((time.perf_counter() - start) / CALLS)
        if not right:
            sys.exit("the tiny calls gave a wrong result")
    return statistics.median(times)


def through_cupy() -> float:
    import cupy  # noqa: PLC0415
    x = cupy.zeros(1024, "f4")
    return seconds_a_call(lambda: cupy.add(x, 1, out=x), x.get)


def through_het() -> float:
    import het  # noqa: PLC0415
    bump = het.Kernel("bump", "kernel void bump(global float *x) { x[get_global_id(0)] += 1; }")
    with het.Context() as context:
        x = context.zeros(1024)
        return seconds_a_call(lambda: context.submit(bump, x), x.read)


def main() -> None:
    ours = through_het()
    peer = subprocess.run([os.environ.get("HET_BENCH_PYTHON", "python3"), __file__, "cupy"],
                          capture_output=True, text=True, check=False)
    if peer.returncode != 0:
        print(f"a tiny call from Python: {ours * 1e6:.2f} us; CuPy is skipped: "
              f"{peer.stderr.strip().splitlines()[-1]}")
        return
    theirs = float(peer.stdout)
    print(f"a tiny call from Python: time over CuPy {ours / theirs:.2f} (at most 0.8); "
          f"{ours * 1e6:.2f} and {theirs * 1e6:.2f} us")


if sys.argv[1:] == ["cupy"]:
    print(through_cupy())
else:
    main()
