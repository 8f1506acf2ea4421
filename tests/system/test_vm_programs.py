# SPDX-License-Identifier: MIT
"""Programs that use accel devices through libhet, in one guest with two of them."""
import json
import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

import vm

CONFORMANCE = [vm.TOP / "build/tests/conformance_test", "--gtest_filter=*accel*:Accel.*"]
ICD_CASES = "Icd.OutsideABuffer*", "Icd.ABufferMayBeNull", "Icd.TakesAsManyScalarsAsFit"

MODEL = """
goal = "energy"
machine.idle_watts = 0
devices.cpu0.busy_watts = 1e6
devices.accel0.busy_watts = {}
devices.accel1.busy_watts = {}
"""

SCRIPT = """
count() { bpftool -j map dump pinned /sys/fs/bpf/het/het_devices > "$1.counters"; }
gemm() { out=$1; shift; het run gemm "$@" in:A.npy in:B.npy "out:$out.npy:f32:512x512"; }

configure() {
    cp "$1" ../schedd.toml
    kill -HUP "$(cat /run/het-schedd.pid)"
    until het status --json | grep -q "$2"; do sleep 0.1; done
}

set -e
configure first.toml 888
gemm pinned --device accel0

# Loading the vendors' libraries takes an emulated CPU seconds.
export HET_ENGINES=cpu,accel
het devices --json > devices.json
# This measures the devices, so that later runs add only their own jobs to the counters.
het explain gemm in:A.npy in:B.npy out:C.npy:f32:512x512
het run potrf --device accel1 inout:A.npy 2> potrf.error || echo $? > potrf.status
count start

gemm first --json > first.json
count first
configure second.toml 777
gemm second --json > second.json
count second

configure /dev/null .
HET_ENGINES=accel "$ICD_TEST" --gtest_filter="$ICD_CASES" > opencl.log 2>&1 || true
HET_TEST_GUEST=1 "$@" --gtest_output=json:conformance.json > conformance.log || true
"""


def conformance_cases():
    listing = subprocess.run([*CONFORMANCE, "--gtest_list_tests"], capture_output=True, text=True,
                             check=True).stdout
    suites = re.findall(r"^(\S+\.)\n((?:  .*\n)+)", listing, re.M)
    cases = [suite + line.split()[0] for suite, lines in suites for line in lines.splitlines()]
    assert cases, listing
    return cases


@pytest.fixture(scope="module")
def guest(shared_guest):
    folder = shared_guest.folder("programs")
    a, b = np.random.default_rng(1).standard_normal((2, 512, 512), dtype=np.float32)
    np.save(folder / "A.npy", a)
    np.save(folder / "B.npy", b)
    (folder / "first.toml").write_text(MODEL.format(1, 8888))
    (folder / "second.toml").write_text(MODEL.format(7777, 1))

    shared_guest.run(folder, "env", f"ICD_TEST={vm.TOP / 'build/tests/icd_test'}",
                     f"ICD_CASES={':'.join(ICD_CASES)}", "sh", "-c", SCRIPT, "sh", *CONFORMANCE)
    return SimpleNamespace(folder=folder, product=a @ b,
                           json=lambda name: json.loads((folder / name).read_text()))


COUNTED = ("jobs_submitted jobs_completed jobs_failed copies_failed busy_ns bytes_up bytes_down "
           "interrupts energy_uj").split()


def counters(guest, when):
    entries = (entry["formatted"] for entry in guest.json(f"{when}.counters"))
    return {f"accel{entry['key']}": {name: entry["value"][name] for name in COUNTED}
            for entry in entries}


def test_each_node_is_a_device(guest):
    engines = {device["name"]: device["engine"] for device in guest.json("devices.json")["devices"]}
    assert engines == {"cpu0": "cpu", "accel0": "accel", "accel1": "accel"}


@pytest.mark.parametrize("name", ["pinned", "first", "second"])
def test_gemm_equals_numpy(guest, name):
    np.testing.assert_allclose(np.load(guest.folder / f"{name}.npy"), guest.product, atol=1e-3)


def test_opencl_programs_reach_the_device(guest):
    assert f"[  PASSED  ] {len(ICD_CASES)} tests." in (guest.folder / "opencl.log").read_text()


def test_the_devices_error_reaches_the_user(guest):
    assert (guest.folder / "potrf.status").read_text() == "1\n"
    assert "positive definite" in (guest.folder / "potrf.error").read_text()
    assert counters(guest, "start")["accel1"]["jobs_failed"] == 1


@pytest.mark.parametrize("since, when, chosen, other", [
    ("start", "first", "accel0", "accel1"),
    ("first", "second", "accel1", "accel0"),
])
def test_the_energy_model_alone_moves_the_job(guest, since, when, chosen, other):
    assert [part["device"] for part in guest.json(f"{when}.json")["placement"]] == [chosen]

    before, after = counters(guest, since), counters(guest, when)
    assert after[other] == before[other]
    added = {name: value - before[chosen][name] for name, value in after[chosen].items()}
    assert all(added.pop(name) > 0 for name in ("busy_ns", "interrupts", "energy_uj"))
    assert added == {"jobs_submitted": 1, "jobs_completed": 1, "jobs_failed": 0, "copies_failed": 0,
                     "bytes_up": 2 * guest.product.nbytes, "bytes_down": guest.product.nbytes}


@pytest.mark.parametrize("case", conformance_cases())
def test_conformance(guest, case):
    log = (guest.folder / "conformance.log").read_text()
    assert (guest.folder / "conformance.json").exists(), log
    [result] = (test for suite in guest.json("conformance.json")["testsuites"]
                for test in suite["testsuite"] if f"{suite['name']}.{test['name']}" == case)
    assert "failures" not in result, result["failures"]
    if result["result"] == "SKIPPED":
        reason = re.search(rf"Skipped\n(.*)\n+\[  SKIPPED \] {re.escape(case)} ", log)[1]
        assert "has no accel0" not in reason and "test VM" not in reason
        pytest.skip(reason)
