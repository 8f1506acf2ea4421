# SPDX-License-Identifier: MIT
"""het.ko's kselftests, and a real disk beside its device, in one guest."""
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

import vm

PROGRAMS = sorted(path.stem for path in (vm.TOP / "tests/selftests").glob("*_test.c"))
CASES = [case for program in PROGRAMS for case in vm.selftest_cases(program)]
DISK = bytes(range(256)) * 4096

# The guest boots with virtio_blk loaded before het.ko. The end tries the other order.
SCRIPT = """
export PATH=/run/vm/bin
drivers() { for driver in het virtio_blk; do
    cat /sys/bus/virtio/drivers/$driver/virtio*/../class; done; }

drivers > drivers.before
cat /dev/vda > disk.before
for program; do "$program"; done
rmmod virtio_blk het
insmod /run/vm/modules/het.ko
insmod /run/vm/modules/virtio_blk.ko
drivers > drivers.after
cat /dev/vda > disk.after
printf written | dd of=/dev/vda conv=notrunc,fsync
grep 'virtio.*-messages' /proc/interrupts > interrupts
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    subprocess.run(["make", "-s", "-f", "tools/vm/vm.mk", "vm-selftests"], cwd=vm.TOP, check=True)
    folder = tmp_path_factory.mktemp("driver")
    (folder / "disk.img").write_bytes(DISK)
    programs = [vm.TOP / "build/vm/selftests" / program for program in PROGRAMS]

    def two_cores():
        """So that the tests' backlog of work lasts for seconds on any machine."""
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    # het-schedd's probe would keep the module from being unloaded.
    with vm.start(folder, "--no-schedd", "--disk", "disk.img", "sh", "-c", SCRIPT, "sh", *programs,
                  text=True, preexec_fn=two_cores) as runner:
        output = ""
        for line in runner.stdout:
            output += line
            if "kill het-devd now" in line:
                [devd] = (pid for pid, command in vm.children(runner).items()
                          if command[0].endswith("/het-devd"))
                os.kill(devd, signal.SIGKILL)
        errors = runner.stderr.read()
    assert runner.returncode == 0, output + errors
    return SimpleNamespace(folder=folder, output=output, results=vm.tap_results(output))


@pytest.mark.parametrize("program, name", CASES)
def test_selftest(guest, program, name):
    passed, lines = guest.results.get(name, (False, guest.output))
    assert passed, lines


def test_every_selftest_is_listed(guest):
    assert guest.results and sorted(guest.results) == sorted(name for _, name in CASES)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_real_disk_is_left_alone_whichever_driver_loads_first(guest, when):
    assert (guest.folder / f"drivers.{when}").read_text().split() == ["0x120000", "0x010000"]
    assert (guest.folder / f"disk.{when}").read_bytes() == DISK


def test_the_disk_takes_only_its_own_writes(guest):
    assert (guest.folder / "disk.img").read_bytes() == b"written" + DISK[7:]


def test_messages_come_by_remapped_msix(guest):
    _, cpu0, cpu1, chip, *_ = (guest.folder / "interrupts").read_text().split()
    assert int(cpu0) + int(cpu1) > 0
    assert chip.startswith("IR-PCI-MSIX")
