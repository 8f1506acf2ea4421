# SPDX-License-Identifier: MIT
"""Programs that share an accel device under het-schedd. This file is run in the guest too."""
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from schedd import Load, eventually


def test_classes_and_weights_hold_on_an_accel_device(shared_guest, program):
    """It kills het-schedd, so it is the guest's last user."""
    shared_guest.run(shared_guest.folder("sharing"), "env", "HET_ENGINES=cpu,accel", sys.executable,
                     "-B", __file__, program("het-test-load").path.resolve())


def in_guest(path):
    def start(*options):
        load = Load(["het", "exec", *options, "--", path, "1", "accel0"])
        load.goes_on(2)
        return load

    def in_driver(load):
        text = "".join(each.read_text() for each in Path(f"/proc/{load.pid}/fdinfo").iterdir())
        return set(re.findall(r"het-priority:\s(\S+)\nhet-weight:\s(\d+)", text))

    def row(load):
        status = json.loads(subprocess.check_output(["het", "status", "--json"]))
        return next(each for each in status["programs"] if each["pid"] == load.pid)

    heavy = start("--class", "batch", "--weight", "75")
    light = start("--class", "batch", "--weight", "25")
    assert (in_driver(heavy), in_driver(light)) == ({("-1", "75")}, {("-1", "25")})

    def share_of_a_while():
        before = heavy.jobs(), light.jobs()
        light.goes_on(15)
        first, second = heavy.jobs() - before[0], light.jobs() - before[1]
        print(first, second, flush=True)
        return first / (first + second)

    eventually(lambda: abs(share_of_a_while() - 0.75) < 0.06)
    light.finish()

    urgent = start("--class", "realtime")
    assert in_driver(urgent) == {("1", "100")}
    eventually(lambda: row(heavy)["state"] == "held")
    assert (row(urgent)["device"], row(urgent)["held_s"]) == ("accel0", 0)
    os.kill(int(Path("/run/het-schedd.pid").read_text()), signal.SIGKILL)
    urgent.goes_on(5)
    urgent.finish()
    heavy.goes_on(5)
    heavy.finish()


if __name__ == "__main__":
    in_guest(sys.argv[1])
