# SPDX-License-Identifier: MIT
"""het exec with programs that use neither het nor a GPU."""
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from schedd import NO_NICE, ONE_CORE, Load, eventually

SPIN = sys.executable, "-Sc", "print(flush=True)\nwhile True: pass"


@pytest.fixture
def run(het):
    started = []

    def start_program(*args, **options):
        started.append(subprocess.Popen([*ONE_CORE, *NO_NICE, het.path, "exec", *args],
                                        stdout=subprocess.PIPE, **options))
        started[-1].stdout.readline()
        return started[-1]

    yield start_program
    for each in started:
        each.kill()
        each.communicate()


def share_of_first(*processes):
    def used():
        return [int(Path(f"/proc/{each.pid}/schedstat").read_text().split()[0])
                for each in processes]
    before = used()
    time.sleep(1)
    first, second = (now - then for now, then in zip(used(), before, strict=True))
    return first / (first + second)


@pytest.mark.parametrize("new_session", [False, True])
def test_an_interactive_program_gets_most_of_a_core_without_root(run, new_session):
    high = run("--", *SPIN, start_new_session=new_session)
    low = run("--class", "batch", "--", *SPIN, start_new_session=new_session)
    assert share_of_first(high, low) >= 0.85


@pytest.mark.parametrize("priority", ["interactive", "batch"])
def test_weights_divide_a_core(run, priority):
    heavy, light = (run("--class", priority, "--weight", weight, "--", *SPIN)
                    for weight in ("75", "25"))
    eventually(lambda: abs(share_of_first(heavy, light) - 0.75) < 0.04)


def test_an_earlier_nice_is_not_undone(het):
    command = "nice", "-n", "19", het.path, "exec", "--weight", "50", "--", "nice"
    assert subprocess.check_output(command) == b"19\n"


def test_it_says_when_no_daemon_is_serving(het, start):
    assert "until het-schedd serves" in het("exec", "--", "true").stderr
    start()
    assert het("exec", "--", "true").stderr == ""


def test_a_program_is_listed_with_its_childrens_time_until_it_ends(het, start, run):
    start()
    burn = "import time\nwhile time.process_time() < 0.3: pass"
    shell = run("--weight", "70", "--", "sh", "-c",
                '"$0" -Sc "$1"; "$0" -Sc "$1\nprint(flush=True); input()"; true',
                sys.executable, burn, stdin=subprocess.PIPE)
    [shown] = eventually(lambda: [each for each in het.json("status")["programs"]
                                  if (each["cpu_s"] or 0) > 0.55])
    assert (shown["pid"], shown["program"], shown["name"], shown["class"], shown["weight"]) == (
        shell.pid, shell.pid, "sh", "interactive", 70)
    assert shown["cpu_s"] < 1 and shown["cpu_joules"] == pytest.approx(8 * shown["cpu_s"])
    shell.stdin.write(b"\n")
    shell.stdin.flush()
    eventually(lambda: not het.json("status")["programs"])


def test_a_weight_above_the_default_needs_a_right(het, start, program, monkeypatch):
    daemon = start("")
    command = [*NO_NICE, het.path, "exec", "--weight", "300", "--", "true"]
    warned = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "going on with the weight 100" in warned

    monkeypatch.setenv("HET_POLICY", "weight=5000")
    worker = Load([*NO_NICE, program("het-test-load").path, "1"])

    def weight():
        return next((each["weight"] for each in het.json("status")["programs"]
                     if each["pid"] == worker.pid), None)

    assert eventually(weight) == 100
    daemon.reload("sharing.max_weight = 300")
    eventually(lambda: weight() == 300)
    assert "going on with the weight 100" in worker.finish()[1]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_without_a_driver_the_library_path_is_left_alone(het):
    if any("cuda" in device["engines"] for device in het.json("devices")["devices"]):
        pytest.skip("this machine has a driver")
    shown = het("exec", "--gpu-memory", "1G", "--", "sh", "-c", "echo $LD_LIBRARY_PATH").stdout
    assert shown.strip() == os.environ.get("LD_LIBRARY_PATH", "")
