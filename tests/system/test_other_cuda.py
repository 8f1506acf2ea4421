# SPDX-License-Identifier: MIT
"""A GPU with an older driver, an NVRTC that doesn't know it, a sticky fault or little memory."""
from pathlib import Path

import numpy as np
import pytest

JOB = "run", "twice.cl:twice", "inout:x.npy", "--device", "gpu0/cuda"


@pytest.fixture(autouse=True)
def other_cuda(het, folder, pytestconfig, monkeypatch):
    if not any("cuda" in device["engines"] for device in het.json("devices")["devices"]):
        pytest.skip("this machine has no gpu0/cuda")
    library = pytestconfig.getoption("programs") / "../lib/libhet-test-other-cuda.so"
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("NVRTC_ARCHITECTURE", "75")
    Path("twice.cl").write_text("kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }")
    np.save("x.npy", np.arange(1000, dtype=np.int32))


def test_a_gpu_that_is_newer_than_nvrtc_runs_ptx(het):
    het(*JOB)
    assert np.array_equal(np.load("x.npy"), 2 * np.arange(1000))
    np.save("a.npy", 4 * np.eye(300, dtype=np.float32))
    het("run", "potrf", "inout:a.npy", "--device", "gpu0/cuda")
    assert np.array_equal(np.load("a.npy"), 2 * np.eye(300))


def test_a_gpu_that_is_older_than_nvrtc_says_so(het, monkeypatch):
    monkeypatch.setenv("NVRTC_ARCHITECTURE", "990")
    het(*JOB)  # OpenCL C doesn't need NVRTC
    np.save("a.npy", np.eye(300, dtype=np.float32))
    said = het("run", "potrf", "inout:a.npy", "--device", "gpu0/cuda", status=2).stderr
    assert "compiles for sm_990 and later" in said


def test_an_older_driver_is_named(het, monkeypatch):
    monkeypatch.setenv("DRIVER_VERSION", "11080")
    assert "the driver is for 11.8; update the driver" in het("devices").stderr


@pytest.mark.parametrize("error, sticky",
                         [(226, True), (721, True), (810, True), (911, True), (999, False)])
def test_a_sticky_error_is_the_loss_of_the_device_and_no_refusal(het, monkeypatch, error, sticky):
    monkeypatch.setenv("LAUNCH_ERROR", str(error))
    said = het(*JOB, status=1).stderr
    assert "launching a kernel" in said
    assert ("no device can run" not in said) == sticky


@pytest.mark.parametrize("free_bytes, full", [(64 << 20, True), (1 << 30, False)])
def test_a_librarys_failure_is_blamed_on_memory_only_if_that_is_short(het, monkeypatch, free_bytes,
                                                                      full):
    monkeypatch.setenv("FREE_BYTES", str(free_bytes))
    np.save("a.npy", np.ones((300, 300)))
    np.save("c.npy", np.ones((300, 300)))
    said = het("run", "gemm", "in:a.npy", "in:a.npy", "inout:c.npy", "--device", "gpu0/cuda",
               status=1).stderr
    assert "cuBLAS" in said
    assert ("the device's memory is full" in said) == full
