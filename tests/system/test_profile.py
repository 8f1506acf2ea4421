# SPDX-License-Identifier: MIT
"""het profile, the file of energy models, the store's warnings and --deadline."""
import json
import os
from pathlib import Path

import numpy as np
import pytest

MEASURED = ("flops", "float64_flops", "memory_bytes_per_s", "memory_latency_s", "dispatch_s",
            "barrier_s", "atomic_s")
JOB = "reduce", "in:x.npy", "out:r.npy:f64:1"


@pytest.fixture(autouse=True)
def own_machine(folder, monkeypatch):
    monkeypatch.setenv("HET_STATE_DIR", str(folder / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    monkeypatch.setenv("HET_ENGINES", "cpu")
    Path("het").mkdir()
    np.save("x", np.ones(4))


def figures(answer):
    return [answer["devices"][0][key] for key in MEASURED]


def test_a_profile_is_measured_once_and_again_on_request(het):
    assert het.json("devices")["devices"][0]["probe_origin"] == "modelled"
    first = het.json("profile")
    cpu = first["devices"][0]
    assert cpu["profile_origin"] == cpu["probe_origin"] == "measured"
    assert min(figures(first)) > 0 and cpu["divergence"] >= 1
    assert cpu["memory_latency_s"] > 1e-10, "no load is that fast, so the compiler dropped them"
    assert cpu["barrier_s"] > 1e-10, "nor do cores meet that fast"
    assert figures(het.json("profile")) == figures(first)
    again = het.json("profile", "--again")
    assert figures(again) != figures(first)
    assert figures(het.json("devices")) == figures(again)


def test_the_text_gives_each_figure_its_origin(het):
    lines = het("profile").stdout.splitlines()
    for name in "float64", "memory latency", "divergent branches", "barrier":
        assert next(line for line in lines if line.startswith("  " + name)).endswith("(measured)")


def test_the_cache_is_the_kernels(het):
    cache = Path(f"/sys/devices/system/cpu/cpu{min(os.sched_getaffinity(0))}/cache/index0/size")
    devices = het.json("devices")["devices"]
    if not cache.exists() or len(devices) > 1:
        pytest.skip("the kernel shows no caches, or the cores are unlike")
    assert devices[0]["cache_bytes"][0] == 1024 * int(cache.read_text().strip().rstrip("K"))


def test_the_users_file_gives_the_energy_model(het):
    Path("het/energy.toml").write_text("[devices.cpu0]\nidle_watts = 3\nbusy_watts = 44\n")
    cpu = het.json("devices")["devices"][0]
    if cpu["energy_source"] == "kernel":
        pytest.skip("the kernel has an energy model, which comes first")
    assert (cpu["energy_source"], cpu["energy_origin"]) == ("file", "modelled")
    assert (cpu["idle_watts"], cpu["busy_watts"]) == (3, 44)


def test_a_bad_file_costs_a_warning(het):
    Path("het/energy.toml").write_text("[devices.cpu0]\n\nbusy_watts = -1\n")
    assert "energy.toml:3: devices.cpu0.busy_watts: must be" in het("run", *JOB).stderr
    assert np.load("r.npy") == 4


def test_an_unwritable_store_costs_one_warning(het):
    Path("state").write_text("a file where the folder should be")
    [warning] = het("run", *JOB).stderr.splitlines()
    assert "not being stored" in warning and "profiles.db" in warning
    assert np.load("r.npy") == 4


def test_a_damaged_store_is_set_aside_and_warns_only_that_once(het):
    Path("state").mkdir()
    Path("state/profiles.db").write_text("not a database" * 100)
    done = het("profile", "--json")
    assert len(done.stderr.splitlines()) == 1
    assert Path("state/profiles.db.damaged").read_text() == "not a database" * 100
    later = het("devices", "--json")
    assert later.stderr == ""
    assert figures(json.loads(later.stdout)) == figures(json.loads(done.stdout))


@pytest.mark.parametrize("command", ["run", "explain"])
def test_a_deadline_is_seconds_above_zero(het, command):
    assert "cpu" in het(command, *JOB, "--deadline", "0.25").stdout
    for word in "0", "-1", "nan", "inf", "1s", "1e999":
        assert "--deadline" in het(command, *JOB, f"--deadline={word}", status=2).stderr
