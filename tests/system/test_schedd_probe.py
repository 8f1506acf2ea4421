# SPDX-License-Identifier: MIT
"""het-schedd with its BPF probe, in the guest."""
import json
from pathlib import Path

import numpy as np

SCRIPT = """
set -e
het status --json > before.json
het run gemm --device accel0 in:a.npy in:a.npy out:c.npy:f32:64x64
for second in $(seq 60); do
    bpftool map dump pinned /sys/fs/bpf/het/het_devices > map.json
    sleep 1.5
    het status --json > after.json
    bpftool map dump pinned /sys/fs/bpf/het/het_devices | cmp -s - map.json &&
        grep -q jobs_completed after.json && break
done
het status > after.txt

HET_RUNTIME_DIR=/run/second setpriv --bounding-set -all het-schedd 2> second.log &
until [ -e /run/second/board ]; do kill -0 $!; sleep 0.1; done
HET_RUNTIME_DIR=/run/second het status --json > second.json
kill $!
wait $!
ls /sys/fs/bpf/het > pins.txt
"""


def test_counters_reach_the_board_and_rights_are_optional(program):
    np.save("a", np.ones((64, 64), np.float32))
    program("tools/vm/run")("sh", "-c", SCRIPT)
    before, after, [entry], second = (json.loads(Path(f"{name}.json").read_text())
                                      for name in ("before", "after", "map", "second"))

    assert before["probe_attached"], "the board appeared before the probe was attached"
    assert after["counters"] == {"accel0": entry["value"]}
    assert entry["value"]["jobs_completed"] == entry["value"]["jobs_submitted"] >= 1
    assert "accel0  jobs_failed     0" in Path("after.txt").read_text()

    assert not second["probe_attached"]
    [warning, serving, stopping] = Path("second.log").read_text().splitlines()
    assert "without BPF counters" in warning and "serving" in serving and "stopping" in stopping
    assert Path("pins.txt").read_text() == "het_devices\n"
