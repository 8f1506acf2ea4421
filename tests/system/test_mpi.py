# SPDX-License-Identifier: MIT
"""Several ranks on this machine, over shared memory."""
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from conftest import Program

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "btl",
          "self,vader", "--mca", "oob_tcp_if_include", "lo"]


@pytest.fixture
def on_ranks(program):
    return lambda count, name, *args, **options: Program(MPIRUN[0])(
        *MPIRUN[1:], "-n", count, program(name).path, *args, **options)


def matrix(size, dtype):
    root = np.random.default_rng(1).standard_normal((size, size))
    return (root @ root.T + size * np.eye(size)).astype(dtype)


def test_messages(on_ranks):
    output = on_ranks(2, "het-test-mpi", "--gtest_color=no").stdout
    assert output.count("[  PASSED  ] 6 tests") == 2


@pytest.mark.parametrize("size, tile, dtype", [(700, 96, np.float64), (40, 32, np.float32)])
def test_cholesky_is_the_same_on_any_number_of_ranks(on_ranks, size, tile, dtype):
    a = matrix(size, dtype)
    np.save("A.npy", a)
    for count in 1, 2, 4:
        on_ranks(count, "het-cholesky-mpi", "A.npy", "--tile", tile, "--out", f"L{count}.npy")
    rounding = 100 * np.finfo(dtype).eps
    np.testing.assert_allclose(np.load("L1.npy"), np.linalg.cholesky(a), rounding, rounding)
    for count in 2, 4:
        np.testing.assert_allclose(np.load(f"L{count}.npy"), np.load("L1.npy"), rounding, rounding)


def test_a_bad_tile_on_one_rank_ends_all(on_ranks):
    a = matrix(256, np.float64)
    a[100, 100] = -1
    np.save("A.npy", a)
    done = on_ranks(4, "het-cholesky-mpi", "A.npy", "--tile", 32, "--out", "L.npy", status=1)
    assert "rank 3: potrf: the matrix is not positive definite" in done.stderr
    assert not Path("L.npy").exists()


def test_a_rank_that_is_killed_ends_the_run(program):
    # Its 350,000 jobs take seconds.
    command = [
        *MPIRUN,
        "-n",
        "2",
        "sh",
        "-c",
        'echo $$ > "pid$OMPI_COMM_WORLD_RANK"; exec "$0" "$@"',
        program("het-cholesky-mpi").path,
        "--size",
        "3072",
        "--tile",
        "24",
        "--out",
        "L.npy",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        assert any(line.startswith("Factoring") for line in run.stdout)
        os.kill(int(Path("pid1").read_text()), signal.SIGKILL)
        rest = run.communicate(timeout=120)[0]
    assert run.returncode != 0 and "signal 9" in rest
    assert not Path("L.npy").exists()
