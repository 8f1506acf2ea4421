# SPDX-License-Identifier: MIT
"""het-schedd's life, and its reach into other programs. No test here loads a BPF program."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

CONFIG = """
weights = {{ time = 2, energy = 0.5 }}
machine.idle_watts = 0
[devices.cpu0]
idle_watts = 10
joules_per_byte = 1e-9
states = [{{ capacity = 1024, watts = {watts} }}, {{ capacity = 100, watts = 11 }}]
"""


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_start_without_a_configuration_and_stop(het, start, how):
    daemon = start()
    status = het.json("status")
    assert status["pid"] == daemon.process.pid
    assert status["weights"] == {"time": 1, "energy": 0}
    assert (status["devices"], status["counters"], status["probe_attached"]) == ([], {}, False)
    assert daemon.stop(how) == 0
    assert "isn't serving" in het("status", status=1).stderr


def test_status_shows_the_configuration(het, start):
    start(CONFIG.format(watts=50))
    assert het.json("status")["devices"] == [
        {"name": "cpu0", "idle_watts": 10, "joules_per_byte": 1e-9, "energy_origin": "modelled",
         "states": [{"capacity": 100, "watts": 11}, {"capacity": 1024, "watts": 50}]}]
    assert re.search("cpu0 +modelled +10 W +1 nJ/B +11 W at 100, 50 W at 1024",
                     het("status").stdout)


def test_the_weights_and_the_energy_model_reach_a_program(het, start):
    np.save("a", np.ones((256, 256), np.float32))

    def explain(*options):
        answer = het.json("explain", "gemm", "in:a.npy", "in:a.npy", "out:c.npy:f32:256x256",
                          "--device", "cpu0", *options)
        return next(device for device in answer["devices"] if device["chosen"])

    daemon = start("")
    for watts in 50, 7000:
        daemon.reload(CONFIG.format(watts=watts))
        cpu = explain()
        assert cpu["joules"] == pytest.approx((watts - 10) * cpu["run_s"])
        assert cpu["cost"] == pytest.approx(2 * cpu["seconds"] + 0.5 * cpu["joules"])
    own_goal = explain("--goal", "time")
    assert own_goal["cost"] == pytest.approx(own_goal["seconds"])
    daemon.stop(signal.SIGTERM)
    alone = explain()
    assert alone["cost"] == pytest.approx(alone["seconds"])


def test_a_bad_reload_keeps_the_old_configuration(het, start):
    daemon = start("goal = 'energy'")
    line = daemon.reload("goal = 'time'\n[machine]\nidle_wats = 3", "keeping the old")
    assert "het.toml:3: machine.idle_wats: unknown key" in line
    assert het.json("status")["weights"] == {"time": 0, "energy": 1}
    daemon.reload("goal = 'balanced'")
    assert het.json("status")["weights"] == {"time": 1, "energy": 0.01}


def test_one_instance_and_a_restart_after_a_kill(het, program, start):
    first = start()
    assert "another het-schedd" in program("het-schedd")("--no-probe", status=1).stderr
    assert het.json("status")["pid"] == first.process.pid
    first.stop(signal.SIGKILL)
    second = start()
    assert het.json("status")["pid"] == second.process.pid


def test_it_says_once_that_it_has_no_probe(start):
    powerless = ("setpriv", "--bounding-set", "-all") if os.geteuid() == 0 else ()
    daemon = start("", args=(), under=powerless)
    daemon.reload("")
    assert sum("without BPF counters" in line and "CAP_BPF" in line for line in daemon.log) == 1


def test_a_bad_configuration_at_the_start(program):
    Path("het.toml").write_text("\ngoal = 'fast'")
    for option in "--no-probe", "--check":
        done = program("het-schedd")(option, "--config", "het.toml", status=2)
        assert "het.toml:2: goal: must be" in done.stderr


def test_the_journal_gets_priorities(program):
    with open("journal", "w") as journal:
        info = os.fstat(journal.fileno())
        subprocess.run([program("het-schedd").path, "--check", "--config", "absent"],
                       stderr=journal,
                       env={**os.environ, "JOURNAL_STREAM": f"{info.st_dev}:{info.st_ino}"})
    assert Path("journal").read_text().startswith("<3>can't read absent")


def test_the_manuals_example_is_valid(program):
    manual = program("Documentation/schedd.md").path.read_text()
    Path("het.toml").write_text(re.search("```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert program("het-schedd")("--check", "--config", "het.toml").stderr == ""


def test_an_accel_devices_measured_energy_model_reaches_programs(start, het):
    node = Path("sys/class/accel/accel2")
    node.mkdir(parents=True)
    for name, value in {"uuid": "ab" * 16, "idle_mw": 70000, "busy_mw": 410000,
                        "pj_per_byte": 250, "power_measured": 1}.items():
        (node / name).write_text(f"{value}\n")
    start()
    while not (devices := het.json("status")["devices"]):
        time.sleep(0.05)
    [device] = devices
    assert (device["name"], device["idle_watts"], device["energy_origin"]) == (
        "accel2", 70, "measured")
    assert device["states"][0]["watts"] == 410
