# SPDX-License-Identifier: MIT
"""Usage: beside_pytorch.py [SECONDS]   PyTorch trains with CUDA graphs while het works."""
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import het
import numpy as np
import torch

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
STEPS = 200


def train():
    """Captures a step anew, and gives the weights after replaying it."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.ReLU(),
                                torch.nn.Linear(1024, 256)).cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    data = torch.randn(512, 256).cuda()

    def step():
        loss = torch.nn.functional.mse_loss(model(data), data)
        loss.backward()
        optimiser.step()
        return loss

    with torch.cuda.stream(side := torch.cuda.Stream()):
        side.wait_stream(torch.cuda.default_stream())
        first_loss = step().item()
    optimiser.zero_grad()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        loss = step()
    for _ in range(STEPS):
        graph.replay()
    torch.cuda.synchronize()
    assert loss.item() < first_loss
    return torch.cat([each.flatten() for each in model.parameters()]).detach().cpu()


def work(until):
    """Each round has a context of its own, so that starting and ending one are part of it."""
    random, checked = np.random.default_rng(0), 0
    scale = het.Kernel("scale", "kernel void scale(float a, global float *x) "
                                "{ x[get_global_id(0)] *= a; }")
    while time.monotonic() < until:
        with het.Context() as context:
            for n in 64, 700, 3000:
                a = random.integers(-3, 4, (n, n)).astype(np.float32)
                square, product = np.empty_like(a), a @ a.T
                for device in "gpu0", None:
                    het.gemm(context, a, a, square, trans_b=True, device=device)
                    assert (square == product).all()
                square += n * np.eye(n, dtype=np.float32)
                root = np.linalg.cholesky(square.astype(float))
                het.potrf(context, square, device="gpu0")
                np.testing.assert_allclose(np.tril(square), root, atol=1e-2)

                x, y = context.wrap(a), context.zeros((n, n))
                with context.record() as graph:
                    het.gemm(context, x, x, y, trans_b=True, device="gpu0")
                    for factor in 2, 0.25, 4, 0.5:
                        context.submit(scale, factor, y.each(), device="gpu0")
                for _ in range(20):
                    graph.replay()
                assert (y.read() == product).all()
                checked += 4
    return checked


def main():
    alone, trainings = train(), 0
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work, time.monotonic() + float([*sys.argv, 60][1]))
        while not working.done():
            assert torch.equal(train(), alone)
            trainings += 1
        print(f"{trainings} captures with {STEPS} steps each, and {working.result()} results of "
              "het's: right on both sides")


main()
