# SPDX-License-Identifier: MIT
"""Threads and pages in a guest with two CPU nodes and a slower one, by the guest kernel's word."""
import json
import re

import pytest

import vm

SOURCE = (vm.TOP / "tests/unit/numa/guest_test.cpp").read_text()
CASES = re.findall(r"^TEST_F\(Guest, (\w+)\)", SOURCE, re.M)

# The kernel's own balancing would move pages too.
SCRIPT = """
echo 0 > /proc/sys/kernel/numa_balancing
cat /sys/devices/system/node/has_cpu /sys/devices/virtual/memory_tiering/*/nodelist > nodes
exec "$0" --gtest_output=json:report.json
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numa")
    done = vm.run(folder, "--numa", "--no-schedd", "sh", "-c", SCRIPT,
                  vm.TOP / "build/tests/guest/numa_guest_test", text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return folder


def test_the_guest_has_a_slower_tier_without_cpus(guest):
    assert sorted((guest / "nodes").read_text().split()) == ["0-1", "0-1", "2"]


@pytest.mark.parametrize("name", CASES)
def test_in_guest(guest, name):
    [suite] = json.loads((guest / "report.json").read_text())["testsuites"]
    [case] = [case for case in suite["testsuite"] if case["name"] == name]
    assert (case["result"], case.get("failures")) == ("COMPLETED", None)


def test_the_memory_must_divide(tmp_path):
    done = vm.run(tmp_path, "--numa", "--memory", 1001, "true", text=True)
    assert done.returncode == 2 and "multiple of 4 MiB" in done.stderr
