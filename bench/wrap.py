# SPDX-License-Identifier: MIT
"""Whether the time and memory of Context.wrap() follow the number of live buffers."""
import statistics
import time
import tracemalloc

import numpy as np

import het


def wrap_all(count: int) -> tuple[float, float]:
    """The seconds and the bytes of Python's heap for each."""
    context, arrays = het.Context(), [np.zeros(4, np.float32) for _ in range(count)]
    before, start = tracemalloc.get_traced_memory()[0], time.perf_counter()
    live = [context.wrap(array) for array in arrays]
    return ((time.perf_counter() - start) / len(live),
            (tracemalloc.get_traced_memory()[0] - before) / len(live))


def main() -> None:
    sizes = 40_000, 4_000
    rounds = [[wrap_all(size)[0] for size in sizes] for _ in range(5)]
    large, small = (statistics.median(each) for each in zip(*rounds, strict=True))
    tracemalloc.start()
    memory = [wrap_all(size)[1] for size in sizes]
    print(f"growth: time a wrap() in Python, {sizes[0]} live over {sizes[1]}: {large / small:.2f} "
          f"(at most 1.5); {large * 1e6:.1f} and {small * 1e6:.1f} us, "
          f"{memory[0]:.0f} and {memory[1]:.0f} bytes each")


main()
