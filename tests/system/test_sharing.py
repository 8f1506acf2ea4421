# SPDX-License-Identifier: MIT
"""Programs that share the cores under het-schedd. The daemon is given one core to share out."""
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from schedd import NO_NICE, ONE_CORE, STRICT, Load, eventually


@pytest.fixture
def serve(start):
    return lambda config="": start(config, under=ONE_CORE)


@pytest.fixture
def load(program, het):
    loads = []

    def start_load(*options, contexts=1):
        loads.append(Load([het.path, "exec", *options, "--", program("het-test-load").path,
                           str(contexts)]))
        return loads[-1]

    yield start_load
    for each in loads:
        each.process.kill()
        each.process.wait()


def row(het, load):
    return next((each for each in het.json("status")["programs"] if each["pid"] == load.pid), {})


def device(het):
    return next((each for each in het.json("status")["devices"] if each.get("kind") == "cpu"), {})


def put(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path("new").write_text(f"{value}\n")
    Path("new").rename(path)


def test_weights_divide_the_cores_and_counters_are_exact(het, serve, load):
    serve()
    heavy, light = load("--weight", "75"), load("--weight", "25")
    eventually(lambda: row(het, heavy).get("held_s") and row(het, light).get("held_s"))

    def share_of_a_while():
        before = heavy.jobs(), light.jobs()
        light.goes_on(60)
        first, second = heavy.jobs() - before[0], light.jobs() - before[1]
        return first / (first + second)

    # A loaded machine can disturb one try, but not make equal shares look like these.
    eventually(lambda: abs(share_of_a_while() - 0.75) < 0.04)
    shown = row(het, heavy)
    assert (shown["name"], shown["class"], shown["weight"], shown["device"], shown["uid"]) == (
        "het-test-load", "interactive", 75, "cpu0", os.geteuid())
    assert f"{heavy.pid}" in het("status").stdout
    jobs = heavy.finish()[0] + light.finish()[0]
    eventually(lambda: het.json("status")["clients"] == 0)
    assert device(het)["launches"] == jobs


def test_a_lower_class_is_held_but_does_not_starve(het, serve, load):
    serve()
    high, low = load(), load("--class", "BATCH")
    eventually(lambda: row(het, low).get("state") == "held")
    assert row(het, low)["slice_s"] == pytest.approx(60e-6)
    before = high.jobs()
    low.goes_on(5)
    assert high.jobs() - before > 10
    assert row(het, high)["held_s"] == 0


@pytest.mark.parametrize("fate", ["killed", "stopped", "replaced"])
def test_a_client_that_is_gone_holds_nothing_up(het, serve, load, fate):
    serve(STRICT)
    high = load()
    high.goes_on()
    low = load("--class", "batch")
    eventually(lambda: row(het, low).get("state") == "held")
    if fate == "replaced":
        print("exec", file=high.process.stdin)
    else:
        high.process.send_signal(signal.SIGKILL if fate == "killed" else signal.SIGSTOP)
    low.goes_on(100)
    # What has replaced a program under het exec is still listed, but has no device.
    shown = {"stopped": ["unresponsive", "cpu0"], "replaced": ["idle", None], "killed": [None] * 2}
    eventually(lambda: [row(het, high).get(key) for key in ("state", "device")] == shown[fate])
    if fate == "stopped":
        high.process.send_signal(signal.SIGCONT)
        eventually(lambda: row(het, low)["state"] == "held")


def test_programs_outlive_the_daemon_and_join_the_next(het, serve, load):
    high, low = load(), load("--class", "batch")
    low.goes_on()
    for _ in range(2):
        daemon = serve(STRICT)
        eventually(lambda: row(het, low).get("state") == "held")
        daemon.stop(signal.SIGKILL)
        high.goes_on(100)
        low.goes_on(100)
    high.finish()
    assert "no effect until het-schedd serves" in low.finish()[1]


def test_a_program_works_on_and_keeps_its_place_while_the_daemon_is_slow(het, serve, load):
    daemon = serve().process
    daemon.send_signal(signal.SIGSTOP)
    try:
        patient, brief = load(), load()
        patient.goes_on(500)  # for two seconds or more
        brief.finish()
    finally:
        daemon.send_signal(signal.SIGCONT)
    # Every connection gets a number, and each program has made two: het exec's, then its own.
    assert eventually(lambda: row(het, patient))["client"] <= 4


def test_200_clients_all_get_their_turn(het, serve, load):
    serve("sharing.quantum_ms = 4")
    loads = []

    def served():
        launches = [each["launches"] for each in het.json("status")["programs"]]
        return len(launches) == 50 * len(loads) and all(launches)

    # Contexts run unshared until admitted, and 200 under TSan would leave the daemon no time.
    for _ in range(4):
        loads.append(load(contexts=50))
        eventually(served)
    for each in loads:
        each.process.stdin.close()
    assert [each.process.wait(300) for each in loads] == [0] * 4
    eventually(lambda: het.json("status")["clients"] == 0)


def test_an_idle_daemon_takes_next_to_no_time(serve, load):
    pid = serve().process.pid
    load().finish()
    if "san.so" in Path(f"/proc/{pid}/maps").read_text():
        pytest.skip("a sanitizer's own time would count")

    def used():
        return sum(int(each.read_text().split()[0]) / 1e9
                   for each in Path(f"/proc/{pid}/task").glob("*/schedstat"))

    time.sleep(0.5)
    before = used()
    time.sleep(3)
    assert 0 < used() - before < 3 * 0.005


def test_a_power_budget_is_held_by_pacing(het, serve, load):
    model = "[devices.cpu0]\nidle_watts = 10\nbusy_watts = 110\n"
    daemon = serve(model + "power_budget_watts = 50")
    worker = load()
    eventually(lambda: 0.25 < device(het).get("duty", 1) < 0.45 and 47 < device(het)["watts"] < 53)
    assert (device(het)["watts_origin"], device(het)["budget_watts"]) == ("modelled", 50)
    assert row(het, worker)["held_s"] > 0
    assert het.json("status")["weights"]["energy"] > 0
    daemon.reload(model)
    eventually(lambda: device(het)["watts"] > 90 and het.json("status")["weights"]["energy"] == 0)


def test_foreign_load_on_the_cores_is_noticed(het, serve, load):
    serve()
    load()

    def burn():
        put("proc/stat", f"cpu {int(time.monotonic() * 100)} 0 0 0 0 0 0")
        return device(het).get("foreign", 0) > 0.5

    eventually(burn)
    eventually(lambda: device(het)["foreign"] == 0)


def test_weights_and_frequencies_follow_battery_and_heat(het, serve, load):
    policy = "sys/devices/system/cpu/cpufreq/policy0"
    limit = Path(policy, "scaling_max_freq")
    put(limit, 3000)
    put(f"{policy}/cpuinfo_min_freq", 1000)
    put("sys/class/power_supply/BAT0/type", "Battery")
    put("sys/class/power_supply/BAT0/status", "Discharging")
    daemon = serve()
    eventually(lambda: het.json("status")["on_battery"])
    assert het.json("status")["weights"] == {"time": 1, "energy": 0.01}
    assert limit.read_text() == "3000\n", "nobody asked for that"

    config = "[saving]\nlimit_celsius = 80\nlower_cpu_frequencies = true"
    daemon.reload(config)
    eventually(lambda: limit.read_text() == "2000\n")
    daemon.stop(signal.SIGKILL)
    put("sys/class/power_supply/BAT0/status", "Charging")
    put("sys/class/thermal/thermal_zone0/temp", 75000)
    daemon = serve(config)
    eventually(lambda: limit.read_text() == "2500\n")
    assert het.json("status")["weights"] == {"time": 1, "energy": 0.005}
    daemon.stop(signal.SIGTERM)
    assert limit.read_text() == "3000\n"


def test_a_passing_limit_on_frequency_is_not_made_permanent(het, serve):
    limits = [Path(f"sys/devices/system/cpu/cpufreq/policy{n}/scaling_max_freq") for n in (0, 1)]
    for limit, value in zip(limits, (3000, 1800), strict=True):
        put(limit, value)
        put(limit.with_name("cpuinfo_min_freq"), 1000)
        put(limit.with_name("cpuinfo_max_freq"), 3000)
    put("sys/class/thermal/thermal_zone0/temp", 95000)
    daemon = serve("saving.lower_cpu_frequencies = true")
    eventually(lambda: limits[0].read_text() == "2000\n")
    assert limits[1].read_text() == "1800\n"
    put(limits[1], 3000)
    eventually(lambda: limits[1].read_text() == "2000\n")
    daemon.stop(signal.SIGTERM)
    assert [limit.read_text() for limit in limits] == ["3000\n"] * 2


def test_metrics_are_served_on_loopback(serve, load):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        daemon = serve()
        daemon.reload(f"metrics.port = {port}", "keeping the old configuration: metrics.port")
    daemon.reload(f"metrics.port = {port}")
    worker = load("--class", "batch")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape():
        text = opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
        labels = f'pid="{worker.pid}",name="het-test-load",class="batch",device="cpu0"'
        return labels in text and text

    text = eventually(scrape)
    assert "# TYPE het_device_launches_total counter" in text and "\nhet_clients 1\n" in text
    assert f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


def test_realtime_needs_a_right(het, program, serve, monkeypatch):
    daemon = serve()
    command = [*NO_NICE, het.path, "exec", "--class", "realtime", "--", "true"]
    refused = subprocess.run(command, capture_output=True, text=True)
    assert refused.returncode == 2 and "needs CAP_SYS_NICE" in refused.stderr

    monkeypatch.setenv("HET_POLICY", "class=realtime")
    worker = Load([*NO_NICE, program("het-test-load").path, "1"])
    assert eventually(lambda: row(het, worker))["class"] == "interactive"
    group = subprocess.check_output(["id", "-gn"], text=True).strip()
    daemon.reload(f"sharing.realtime_group = '{group}'")
    eventually(lambda: row(het, worker)["class"] == "realtime")
    assert "going on as interactive" in worker.finish()[1]
    subprocess.run(command, check=True)


def test_exec_becomes_the_program_and_sets_its_goal(het):
    script = "import os, sys; print(os.environ['HET_POLICY'], sys.argv[1:]); sys.exit(7)"
    done = het("exec", "--deadline", "2", "--", het.path, "exec", "--goal", "energy", "--",
               sys.executable, "-c", script, "--help", "", status=7)
    assert done.stdout == "deadline=2,goal=energy ['--help', '']\n"

    np.save("a", np.ones((64, 64), np.float32))
    explained = het.json("exec", "--goal", "energy", "--", het.path, "explain", "gemm", "in:a.npy",
                         "in:a.npy", "out:c.npy:f32:64x64", "--device", "cpu0")
    cpu = next(each for each in explained["devices"] if each["chosen"])
    assert cpu["cost"] == pytest.approx(cpu["joules"])


@pytest.mark.parametrize("args, cause", [
    (["--class", "fast", "--", "true"], "the class must be realtime, interactive or batch"),
    (["--weight", "0", "--", "true"], "the weight must be a whole number from 1 to 10000"),
    (["--goal", "time,class=batch", "--", "true"], "the goal must be"),
    (["--deadline", "-1", "--", "true"], "the deadline must be"),
    (["--goal", "time"], "name a program"),
    (["--", "./absent"], "can't run ./absent")])
def test_exec_refuses(het, args, cause):
    assert cause in het("exec", *args, status=2).stderr


def test_the_units_and_their_configuration_are_sound(program):
    units = program("packaging/system").path
    lines = (units / "schedd.toml").read_text().splitlines()
    Path("all.toml").write_text("\n".join(
        line if line.startswith("# ") else line.lstrip("#") for line in lines).replace(
            "audio", "root"))
    for config in units / "schedd.toml", "all.toml":
        program("het-schedd")("--check", "--config", config)
    for unit in units.glob("*.service"):
        Path(unit.name).write_text(
            unit.read_text().replace("/usr/bin", str(program("het").path.parent.resolve())))
    done = subprocess.run(["systemd-analyze", "verify", "--man=no", "./het-schedd.service",
                           "./het-profile.service", "./het-devd.service"],
                          capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
