# SPDX-License-Identifier: MIT
"""What `make demo` runs."""
import json
import os
import re

import numpy as np


def test_the_users_system_embedded_and_in_the_vm(program):
    m = np.random.default_rng(0).standard_normal((300, 300))
    np.save("-my $a", m @ m.T + np.eye(300))
    np.save("b *", m[:, :2])
    shown = program("tools/demo")(env={**os.environ, "A": "-my $a.npy", "B": "b *.npy"}).stdout

    assert shown.count("300 equations in f64 for 2 right-hand sides") == 2
    assert [float(r) < 1e-14 for r in re.findall(r"residual (\S+)", shown)] == [True, True]
    assert re.search(r"accel0 +10 jobs", shown)
    assert re.search(r"IOMMU group \d+, of type DMA", shown)
    interrupts = re.findall(r"^ *\d+: +(\d+) +(\d+) .*MSI", shown, re.MULTILINE)
    assert sum(int(count) for line in interrupts for count in line) > 0
    [device] = json.loads(shown.partition("by bpftool\n")[2])
    assert device["value"]["jobs_completed"] >= 10 and device["value"]["jobs_failed"] == 0


def test_bad_input_stops_it_before_the_vm(program):
    np.save("a", np.ones((2, 3)))
    done = program("tools/demo")(env={**os.environ, "A": "a.npy", "B": ""}, status=2)
    assert "a.npy: the matrix must be square" in done.stderr and "VM" not in done.stdout
