# SPDX-License-Identifier: MIT
"""The Cholesky example, against NumPy."""
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def cholesky(program):
    return program("het-cholesky")


def positive_definite(n):
    m = np.random.default_rng(n).standard_normal((n, n))
    return m @ m.T / n + np.eye(n)


def changed(row, col, value):
    a = positive_definite(20)
    a[row, col] = value
    return a


@pytest.mark.parametrize("n, tile, b_shape, kind", [
    (1, 4, (1,), "f8"), (64, 16, (64,), "f4"), (101, 32, (101, 3), "f8"), (50, 7, (50, 60), "f4"),
    (30, 256, (30, 1), "f8")])
def test_the_users_files(cholesky, n, tile, b_shape, kind):
    a = positive_definite(n).astype(kind, order="F")
    b = np.random.default_rng(0).standard_normal(b_shape).astype(kind)
    np.save("a", a)
    np.save("b", b)
    cholesky("a.npy", "b.npy", "--tile", tile, "--out", "x.npy")
    x = np.load("x.npy")
    assert (x.dtype, x.shape) == (b.dtype, b.shape)
    assert_allclose(x, np.linalg.solve(a, b), rtol=0, atol=200 * np.finfo(kind).eps)


def test_integers_with_the_default_b(cholesky):
    np.save("a", [[4, 1], [1, 3]])
    cholesky("a.npy", "--out", "x.npy")
    assert_allclose(np.load("x.npy"), [2 / 11, 3 / 11], rtol=1e-14)


def test_the_report_is_true(cholesky):
    a = positive_definite(100).astype("f4")
    np.save("a", a)
    report = cholesky("a.npy", "--tile", 30, "--device", "cpu0", "--out", "x.npy").stdout
    factor_jobs, solve_jobs = 4 + 6 + 6 + 4, 2 * (4 + 6)
    assert re.search(rf"cpu0 +{factor_jobs + solve_jobs} jobs.*measured.*modelled", report)
    a, x = a.astype("f8"), np.load("x.npy").astype("f8")
    residual = abs(1 - a @ x).max() / (abs(a).sum(1).max() * abs(x).max() + 1)
    assert float(re.search(r"residual (\S+)", report)[1]) == pytest.approx(residual, rel=0.01)


def test_a_generated_system_follows_its_seed(cholesky):
    def solve(seed):
        cholesky("--size", 150, "--tile", 64, "--type", "f32", "--seed", seed, "--device", "cpu0",
                 "--out", "x.npy")
        return np.load("x.npy")

    first = solve(1)
    assert (first.dtype, first.shape) == (np.float32, (150,))
    assert_allclose(solve(1), first, rtol=0, atol=1e-6)
    assert abs(solve(2) - first).max() > 1e-3


@pytest.mark.parametrize("a, b, status, cause", [
    (np.ones((3, 4)), np.ones(3), 2, "a.npy: the matrix must be square.*3x4"),
    (np.ones((0, 0)), np.ones(0), 2, "not empty"),
    (np.eye(3), np.ones(4), 2, "b.npy: .*shape 3 or 3xK, and this is 4"),
    (np.eye(3), [1, np.inf, 1], 2, r"b.npy: element \[1\] is inf"),
    (changed(2, 3, np.nan), np.ones(20), 2, r"a.npy: element \[2, 3\] is nan"),
    (changed(2, 13, 5), np.ones(20), 2, r"not symmetric: \[2, 13\] is 5"),
    (changed(13, 13, -1), np.ones(20), 2, "not positive definite.*rows 8 to 15"),
    (np.eye(2) * 1e-300, [1e300, 1], 1, "residual"),
])
def test_a_system_that_cannot_be_solved(cholesky, a, b, status, cause):
    np.save("a", a)
    np.save("b", b)
    np.save("x", [7])
    error = cholesky("a.npy", "b.npy", "--tile", 8, "--out", "x.npy", status=status).stderr
    assert re.search(cause, error), error
    assert_array_equal(np.load("x.npy"), [7])


@pytest.mark.parametrize("words, cause", [
    ("--size 0", "--size"), ("--size -5", "--size"), ("--tile 0", "--tile"),
    ("--size 200 --tile 1", "128 tiles"), ("--size 100000000", "memory"), ("--type i8", "--type"),
    ("--size 8 --device gpu99", "gpu99"), ("--size 8 --out absent/x.npy", "can't write"),
    ("a.npy --size 8", "excludes"), ("a.npy", "a.npy: it is empty")])
def test_bad_usage(cholesky, words, cause):
    Path("a.npy").touch()
    assert cause in cholesky(*words.split(), status=2).stderr
