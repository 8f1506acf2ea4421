# SPDX-License-Identifier: MIT
"""het.ko's kselftests, and a real disk beside its device, in one guest."""
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

import vm

# The last of them unloads the module, and with it the local device.
PROGRAMS = sorted((path.stem for path in (vm.TOP / "tests/selftests").glob("*_test.c")),
                  key=lambda program: (program == "unbind_test", program))
CASES = [case for program in PROGRAMS for case in vm.selftest_cases(program)] + [
    "stress.no_wrong_result", "stress.devices_work_and_are_empty", "stress.no_leak"]
DISK = bytes(range(256)) * 4096

# The guest boots with virtio_blk loaded before het.ko. The end tries the other order.
SCRIPT = """
export PATH=/run/vm/bin
drivers() { for driver in het virtio_blk; do
    cat /sys/bus/virtio/drivers/$driver/virtio*/../class; done; }

drivers > drivers.before
cat /dev/vda > disk.before
"$@"
rmmod virtio_blk het
insmod /run/vm/modules/het.ko
insmod /run/vm/modules/virtio_blk.ko
drivers > drivers.after
cat /dev/vda > disk.after
printf written | dd of=/dev/vda conv=notrunc,fsync
grep 'virtio.*-messages' /proc/interrupts > interrupts
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory, pytestconfig):
    kernel, seconds = map(pytestconfig.getoption, ["kernel", "stress_seconds"])
    subprocess.run(["make", "-s", "-f", "tools/vm/vm.mk", "vm-selftests"], cwd=vm.TOP, check=True)
    folder = tmp_path_factory.mktemp("driver")
    (folder / "disk.img").write_bytes(DISK)
    programs = [vm.TOP / "build/vm/selftests" / program
                for program in [*PROGRAMS[:-1], f"stress {seconds} 1", PROGRAMS[-1]]]
    # The debug kernel has no driver for a disk, and is several times slower.
    script, limit = ('"$@"', 3600 + seconds) if kernel == "debug" else (SCRIPT, 1200 + seconds)

    def two_cores():
        """So that the tests' backlog of work lasts for seconds on any machine."""
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    # het-schedd's probe would keep the module from being unloaded.
    with vm.start(folder, "--no-schedd", "--kernel", kernel, "--timeout", limit, "--numa",
                  "--local", "cpu0", "--disk", "disk.img", "sh", "-c", script, "sh",
                  vm.TOP / "tests/selftests/run", *programs,
                  text=True, preexec_fn=two_cores) as runner:
        output = ""
        for line in runner.stdout:
            output += line
            if "kill het-devd now" in line:
                [devd] = (pid for pid, command in vm.children(runner).items()
                          if command[0].endswith("/het-devd"))
                os.kill(devd, signal.SIGKILL)
        errors = runner.stderr.read()
    # Status 1 is that of a selftest that failed, which has a test of its own below.
    assert runner.returncode in (0, 1), output + errors
    return SimpleNamespace(folder=folder, output=output, results=vm.tap_results(output),
                           kernel=kernel)


@pytest.fixture
def reloaded(guest):
    if guest.kernel == "debug":
        pytest.skip("the debug kernel has no virtio_blk")
    return guest.folder


@pytest.mark.parametrize("name", CASES)
def test_selftest(guest, name):
    passed, skipped, lines = guest.results.get(name, (False, None, guest.output))
    assert passed, lines
    if skipped:
        pytest.skip(skipped)


def test_every_selftest_is_listed(guest):
    assert guest.results and sorted(guest.results) == sorted(CASES)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_real_disk_is_left_alone_whichever_driver_loads_first(reloaded, when):
    assert (reloaded / f"drivers.{when}").read_text().split() == ["0x120000", "0x010000"]
    assert (reloaded / f"disk.{when}").read_bytes() == DISK


def test_the_disk_takes_only_its_own_writes(reloaded):
    assert (reloaded / "disk.img").read_bytes() == b"written" + DISK[7:]


def test_messages_come_by_remapped_msix(reloaded):
    fields = (reloaded / "interrupts").read_text().split()
    assert sum(map(int, fields[1:5])) > 0
    assert fields[5].startswith("IR-PCI-MSIX")
