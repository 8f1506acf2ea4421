# SPDX-License-Identifier: MIT
"""Other people's OpenCL programs under `het exec --opencl`."""
import json
import os
import re
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]


@pytest.fixture
def opencl(het):
    return lambda *command, **options: het("exec", "--opencl", "--", *command, **options)


def test_clinfo_finds_only_het_and_gets_every_answer(opencl):
    done = opencl("clinfo")
    assert re.search(r"^Number of platforms +1\n +Platform Name +het$", done.stdout, re.M)
    assert re.search(r"Device Type +GPU", done.stdout)
    assert " error -" not in done.stdout and done.stderr == ""


def test_clpeak_measures_a_launch(opencl):
    output = opencl("clpeak", "--kernel-latency").stdout
    assert re.search(r"Kernel launch latency : [\d.]+ us", output)


@pytest.mark.parametrize("routine", ["xaxpy", "xdot"])
def test_clblast_agrees_with_blas(opencl, routine):
    output = opencl(f"clblast_test_{routine}", "-q").stdout
    assert re.search(r"[1-9]\d* test.s. passed", output)
    assert not re.search(r"[1-9]\d* test.s. failed", output)


def test_commands_are_traced_and_recorded(het):
    program = het.path, "exec", "--opencl", "--goal", "energy", "--", "clblast_test_xcopy", "-q"
    het("trace", "-o", "trace.json", "--", *program)
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    names = {event.get("name") for event in events}
    assert {"Xcopy", "clEnqueueWriteBuffer", "clEnqueueReadBuffer"} <= names
    het("record", "-o", "work.json", "--", *program)
    assert "Xcopy" in Path("work.json").read_text()


def test_the_engine_finds_the_other_drivers_and_never_het(het, opencl, folder):
    def engines(done):
        return [device["engines"] for device in json.loads(done.stdout)["devices"]]

    usual = engines(het("devices", "--json"))
    assert "opencl" in usual[0]
    assert engines(opencl(het.path, "devices", "--json")) == usual
    (folder / "het.icd").write_text(f"{het.path.parent.parent}/lib/het/opencl/libhet-icd.so\n")
    (folder / "pocl.icd").write_text("libpocl.so.2\n")
    registered = os.environ | {"OCL_ICD_VENDORS": str(folder)}
    assert engines(het("devices", "--json", env=registered)) == usual


def test_the_platform_holds_on_a_device_with_its_own_memory(program, pytestconfig):
    # With the CPU engine left out, every kernel goes to the one other device.
    modelled = {"HET_SIMULATE": f"{TOP}/tools/sim/platforms/phone.toml:gpu0",
                "HET_ENGINES": "accel"}
    tests = program(str(pytestconfig.getoption("programs") / "../tests/icd_test"))
    assert "PASSED" in tests(env=os.environ | modelled).stdout
