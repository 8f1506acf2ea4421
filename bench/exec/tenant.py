# SPDX-License-Identifier: MIT
"""A PyTorch, JAX or CuPy program that knows nothing of het.

Each line of its input is a method of Tenant with its arguments, and is answered by a line of
numbers. Times are those of the monotonic clock.
"""

import os
import random
import select
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torchvision

# It runs once, waits for the GPU, and returns an array or tensor that depends on all steps so far.
Step = Callable[[], Any]


def graphed(run: Step) -> Step:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run()

    def replay() -> Any:
        graph.replay()
        return result
    return replay


def waited_for(run: Step) -> Step:
    def step() -> Any:
        result = run()
        torch.cuda.current_stream().synchronize()
        return result
    return step


def training(model: Any, *shape: int) -> Step:
    batch = torch.randn(*shape, device="cuda")
    optimiser = torch.optim.SGD(model.cuda().parameters(), 1e-4)

    def run() -> Any:
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            output = model(batch)
        optimiser.zero_grad()
        output.float().square().mean().backward()
        optimiser.step()
        return output.detach()
    return run


def resnet() -> Step:
    return training(torchvision.models.resnet50(), 128, 3, 224, 224)


def encoder(layers: int) -> Any:
    layer = torch.nn.TransformerEncoderLayer(2048, 16, 8192, batch_first=True)
    return torch.nn.TransformerEncoder(layer, layers)


def request() -> Step:
    model = torchvision.models.resnet50().cuda().eval().requires_grad_(False)
    images = torch.randn(8, 3, 224, 224, device="cuda")
    return graphed(lambda: model(images))


def products(size: int, count: int, dtype: Any) -> Step:
    matrix = torch.randn(size, size, device="cuda").to(dtype)
    result = torch.empty_like(matrix)
    return lambda: [torch.mm(matrix, matrix, out=result) for _ in range(count)][0]


def gpt2() -> Step:
    """Decodes 16 tokens eagerly, with seeded weights."""
    import transformers
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config()).cuda().eval()

    def run() -> Any:
        cache, token = None, 464
        for _ in range(16):
            step = model(torch.tensor([[token]], device="cuda"), past_key_values=cache)
            cache, token = step.past_key_values, int(step.logits[0, -1].argmax())
        return step.logits
    without_gradients: Step = torch.inference_mode()(run)
    return without_gradients


def jax_training() -> Step:
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", XLA_FLAGS="--xla_gpu_autotune_level=0")
    import jax
    numbers = np.random.default_rng(1)
    batch, *weights = (jax.numpy.asarray(numbers.normal(size=(2048, 2048)) / 45, "float32")
                       for _ in range(9))

    def loss(layers: Any, x: Any) -> Any:
        for layer in layers:
            x = jax.numpy.tanh(x @ layer)
        return (x * x).mean()

    update = jax.jit(lambda layers, x: [
        layer - slope for layer, slope in zip(layers, jax.grad(loss)(layers, x), strict=True)])

    def step() -> Any:
        weights[:] = update(weights, batch)
        return weights[0].block_until_ready()
    return step


def cupy_smoothing() -> Step:
    import cupy
    field = cupy.asarray(np.random.default_rng(1).normal(size=(2048, 2048)), "float32")

    def step() -> Any:
        for _ in range(10):
            field[1:-1] = (field[:-2] + field[2:] + field[1:-1]) / 3
        field[:] = cupy.tanh(cupy.fft.irfft2(cupy.fft.rfft2(field)) @ field.T)
        return field[0].get()
    return step


WORKLOADS: dict[str, Callable[[], Step]] = {
    "eager": lambda: waited_for(resnet()),
    "graphed": lambda: waited_for(graphed(resnet())),
    "compiled": lambda: waited_for(training(torch.compile(encoder(1)), 8, 512, 2048)),
    "transformer": lambda: waited_for(training(encoder(6), 16, 1024, 2048)),
    "request": lambda: waited_for(request()),
    "short": lambda: waited_for(products(1024, 400, torch.float32)),
    "long": lambda: waited_for(products(5120, 4, torch.float32)),
    "tensor-cores": lambda: waited_for(products(4096, 100, torch.bfloat16)),
    "gpt2": gpt2,
    "jax": jax_training,
    "cupy": cupy_smoothing,
}


class Tenant:
    def __init__(self) -> None:
        self.steps: dict[str, Step] = {}
        self.ends: list[float] = []

    def repeatable(self) -> Sequence[float]:
        os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
        torch.use_deterministic_algorithms(True)
        return []

    def load(self, name: str) -> Sequence[float]:
        """Its pid, and a checksum of the tenth step's result."""
        torch.manual_seed(1)
        self.steps[name] = WORKLOADS[name]()
        for _ in range(10):
            result = self.steps[name]()
        array = np.asarray(result.float().cpu() if torch.is_tensor(result) else result)
        if not (np.isfinite(array).all() and array.any()):
            raise ArithmeticError(f"{name} gives a result that would hide a difference")
        return os.getpid(), zlib.crc32(array.tobytes())

    def profile(self, name: str) -> Sequence[float]:
        """The launches in three steps. All kernels of a graph's launch have one correlation id."""
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA],
                                    acc_events=True) as profiler:
            for _ in range(3):
                self.steps[name]()
        return [len({each.correlation_id() for each in profiler.profiler.kineto_results.events()
                     if each.device_type().name == "CUDA" and not each.name().startswith("Mem")})]

    def pace(self, name: str) -> Sequence[float]:
        """The mean time of the steps in 80 ms. Every tenant runs them on the same core."""
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        start, count = time.perf_counter(), 0
        while time.perf_counter() < start + 0.08:
            self.steps[name]()
            count += 1
        return [(time.perf_counter() - start) / count]

    def repeat(self, name: str) -> Sequence[float]:
        """Goes on until the next command comes, and says how many steps that was."""
        self.ends = [time.monotonic()]
        while not select.select([sys.stdin], [], [], 0)[0]:
            self.steps[name]()
            self.ends.append(time.monotonic())
        return [len(self.ends) - 1]

    def rate(self, start: str, stop: str) -> Sequence[float]:
        """Its steps a second in that part of the last repeat()."""
        first, last = np.interp([float(start), float(stop)], self.ends, range(len(self.ends)))
        return [(last - first) / (float(stop) - float(start))]

    def serve(self, count: str) -> Sequence[float]:
        """The mean, median and p99 of requests with random pauses of 12 ms between them."""
        chance, times = random.Random(1), []
        for _ in range(int(count)):
            time.sleep(chance.expovariate(1 / 0.012))
            start = time.perf_counter()
            self.steps["request"]()
            times.append(time.perf_counter() - start)
        return float(np.mean(times)), *np.percentile(times, [50, 99])


def main() -> None:
    tenant = Tenant()
    # Without a buffer, select() sees every command that hasn't been read.
    with open(0, "rb", buffering=0) as commands:
        for line in commands:
            command, *arguments = line.decode().split()
            print(*getattr(tenant, command)(*arguments), flush=True)


if __name__ == "__main__":
    main()
