# SPDX-License-Identifier: MIT
"""The work monitor, in the guest."""
import json
import re

import numpy as np
import pytest

import vm

SCRIPT = r"""
set -e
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
sleep 2 | het-test-load 1 > jobs.txt
het run gemm --device accel0 in:a.npy in:a.npy out:c.npy:f32:64x64
het-test-probe > unit.txt || true
agree() {
    dump het_devices > devices.json
    het status --json > after.json
    status ".counters.accel0.interrupts == $(jq '.[0].value.interrupts' devices.json)"
}
eventually agree
for map in engines processes kernels cpus; do dump "het_$map" > "$map.json"; done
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

HET_RUNTIME_DIR=/run/second setpriv --bounding-set -all het-schedd 2> second.log &
until [ -e /run/second/board ]; do kill -0 $!; sleep 0.1; done
HET_RUNTIME_DIR=/run/second het status --json > second.json
kill $!
wait $!
ls /sys/fs/bpf/het > pins.txt
"""
RECIPES = re.findall(r"```sh\n(.*?)```", (vm.TOP / "Documentation/monitor.md").read_text(), re.S)
PRINTED = [r"(het_on_\w+\n){9}", r"accel0 [1-9]\d* [1-9]\d*\n", r"(.* \w+ [\d.e-]+\n)+",
           r"\d+ accel0 [1-9]\d*\n", r"(<\d+ [1-9]\d*\n)+", r"([\w-]* [\d.e-]+ [\d.e-]+\n)+"]


@pytest.fixture(scope="module")
def guest(shared_guest):
    """It must be the guest's first user, since it compares the totals of counters."""
    folder = shared_guest.folder("monitor")
    np.save(folder / "a", np.ones((64, 64), np.float32))
    np.save(folder / "big", np.ones((1024, 1024), np.float32))
    for number, recipe in enumerate(RECIPES):
        (folder / f"recipe{number}.sh").write_text(recipe)
    shared_guest.run(folder, "sh", "-c", SCRIPT)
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
    assert "[  PASSED  ] 4 tests" in (guest / "unit.txt").read_text()
    assert values(guest, "kernels", kernel='odd??"' + "x" * 41)


def test_only_programs_that_use_het_are_watched_on_the_cores(guest):
    names = {each["value"]["comm"] for each in load(guest, "cpus") if each["value"]["running_ns"]}
    assert "het-test-load" in names and names <= {"het", "het-test-load", "het-test-probe"}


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
