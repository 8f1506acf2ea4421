# SPDX-License-Identifier: MIT
"""The work monitor, in the guest."""
import json
import re

import numpy as np
import pytest

import vm
from shim import CLIENT

SCRIPT = r"""
set -e
fake_driver=$1 client=$2
dump() { bpftool map dump pinned "/sys/fs/bpf/het/$1"; }
status() { het status --json | jq -e "$1" > /dev/null; }
eventually() { for try in $(seq 120); do "$@" && return; sleep 0.5; done; return 1; }
choice() {
    het explain gemm in:big.npy in:big.npy out:c.npy:f32:1024x1024 --json | tee "explain.$1" |
        jq -r '.devices[] | select(.chosen).device'
}
chooses() { [ "$(choice "$1")" = "$1" ]; }

het status --json > before.json
grep CapPrm "/proc/$(cat /run/het-schedd.pid)/status" > capabilities.txt
sleep 3 | het-test-load 1 > jobs.txt
het run gemm --device accel0 in:a.npy in:a.npy out:c.npy:f32:64x64
het-test-probe > unit.txt || true
agree() {
    dump het_devices > devices.json
    het status --json > after.json
    status ".counters.accel0.interrupts == $(jq '.[0].value.interrupts' devices.json)"
}
eventually agree
for map in engines processes kernels programs; do dump "het_$map" > "$map.json"; done
for recipe in recipe*.sh; do sh -e "$recipe" > "$recipe.out"; done

# A program that never talks to the daemon keeps each device busy in turn.
het profile > /dev/null
mkfifo /run/input
for pair in "accel0 accel1" "accel1 accel0"; do
    set -- $pair
    HET_RUNTIME_DIR=/run/none het-test-load 2 "$1" < /run/input > /dev/null &
    exec 3> /run/input
    eventually status "[.devices[] | select(.foreign > 0.3).name] - [\"cpu0\"] == [\"$1\"]"
    eventually chooses "$2" && echo "$2" >> choices.txt
    exec 3>&-
    wait $!
done

if [ -d "$fake_driver" ]; then
    launched() { dump het_programs | tee cuda_programs.json | grep -q '"memory_bytes": 8388608'; }
    {
        echo "(gpu := Gpu()), [gpu.launch(10) for _ in range(30)], synchronize(), gpu.allocate(8)"
        eventually launched
    } | LD_LIBRARY_PATH=$fake_driver het exec -- /usr/bin/python3 -BS "$client" > /dev/null
    dump het_kernels > cuda_kernels.json
fi

HET_RUNTIME_DIR=/run/second setpriv --bounding-set -all het-schedd 2> second.log &
until [ -e /run/second/board ]; do kill -0 $!; sleep 0.1; done
HET_RUNTIME_DIR=/run/second het status --json > second.json
kill $!
wait $!
ls /sys/fs/bpf/het > pins.txt
"""
FAKE_DRIVER = vm.TOP / "build/tests/fake-driver"
RECIPES = re.findall(r"```sh\n(.*?)```", (vm.TOP / "Documentation/monitor.md").read_text(), re.S)
PRINTED = [r"(het_on_\w+\n){6}", r"accel0 [1-9]\d* [1-9]\d*\n", r"(.* \w+ [\d.e-]+\n)+",
           r"\d+ accel0 [1-9]\d*\n", r"(<\d+ [1-9]\d*\n)+",
           r"([\w-]* \w* [\d.e-]+ [\d.e-]+ [\d.e-]+\n)+"]


@pytest.fixture(scope="module")
def guest(shared_guest):
    """It must be the guest's first user, since it compares the totals of counters."""
    folder = shared_guest.folder("monitor")
    np.save(folder / "a", np.ones((64, 64), np.float32))
    np.save(folder / "big", np.ones((1024, 1024), np.float32))
    for number, recipe in enumerate(RECIPES):
        (folder / f"recipe{number}.sh").write_text(recipe)
    shared_guest.run(folder, "sh", "-c", SCRIPT, "sh", FAKE_DRIVER, CLIENT[-1])
    return folder


def load(guest, name):
    return json.loads((guest / f"{name}.json").read_text())


def values(guest, name, **key):
    return [each["value"] for each in load(guest, name) if key.items() <= each["key"].items()]


def test_the_drivers_counters_reach_the_board(guest):
    assert load(guest, "before")["probe_attached"], "the board appeared before the probe"
    [device] = (each["value"] for each in load(guest, "devices") if each["key"] == 0)
    totals = {name: value for name, value in device.items() if not name.endswith("_us")}
    assert load(guest, "after")["counters"]["accel0"] == totals
    assert device["jobs_completed"] == device["jobs_submitted"] == sum(device["run_us"]) >= 1
    assert sum(device["queue_us"]) == device["jobs_completed"]


def test_the_driver_and_the_library_count_alike(guest):
    [process] = values(guest, "processes", device="accel0")
    kernels = values(guest, "kernels", device="accel0")
    for name in "jobs_completed", "bytes_up", "bytes_down":
        assert process[name] == sum(each[name] for each in kernels) > 0, name


def test_counters_equal_the_true_job_count(guest):
    [step] = values(guest, "kernels", device="cpu0", kernel="step")
    assert step["jobs_completed"] == int((guest / "jobs.txt").read_text())
    [cores] = values(guest, "engines")
    for each in "kernels", "processes":
        counts = (value["jobs_completed"] for value in values(guest, each, device="cpu0"))
        assert sum(counts) == cores["jobs_completed"]


def test_the_probes_on_their_own(guest):
    assert "[  PASSED  ] 3 tests" in (guest / "unit.txt").read_text()
    assert values(guest, "kernels", kernel='odd??"' + "x" * 41)


def test_the_daemons_accounts_are_in_a_map(guest):
    [load] = (each for each in values(guest, "programs", device="cpu0")
              if each["name"] == "het-test-load")
    assert 0 < load["launches"] <= int((guest / "jobs.txt").read_text())
    assert all(load[name] > 0 for name in ("busy_ns", "energy_uj", "cpu_ns", "cpu_energy_uj"))


def test_a_cuda_program_is_counted_through_the_same_probe(guest):
    if not FAKE_DRIVER.exists():
        pytest.skip("the fake driver needs CUDA's header")
    [counted] = (each["value"] for each in load(guest, "cuda_kernels")
                 if each["key"]["kernel"] == "cuda")
    [account] = values(guest, "cuda_programs", device="gpu0")
    assert counted["jobs_completed"] == account["launches"] == 30
    assert counted["busy_ns"] > 0.2e9 and account["memory_bytes"] == 8 << 20


@pytest.mark.parametrize("number", range(len(RECIPES)))
def test_recipe(guest, number):
    assert re.fullmatch(PRINTED[number], (guest / f"recipe{number}.sh.out").read_text())


def test_counted_load_moves_another_programs_job(guest):
    assert (guest / "choices.txt").read_text().split() == ["accel1", "accel0"]


def test_rights_are_given_up_and_optional(guest):
    sys_admin, bpf = 21, 39
    held = int((guest / "capabilities.txt").read_text().split()[1], 16)
    assert (held >> sys_admin & 1, held >> bpf & 1) == (0, 1)
    assert not load(guest, "second")["probe_attached"]
    [warning, serving, stopping] = (guest / "second.log").read_text().splitlines()
    assert "without BPF counters" in warning and "serving" in serving and "stopping" in stopping
    assert len((guest / "pins.txt").read_text().split()) == 5
