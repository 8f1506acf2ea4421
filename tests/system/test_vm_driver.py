# SPDX-License-Identifier: MIT
"""het.ko's kselftests under each kind of IOMMU, and a real disk beside its device."""
import os
import signal
import subprocess
from types import SimpleNamespace

import pytest

import vm

# The last of them unloads the module, and with it the local device.
PROGRAMS = sorted((path.stem for path in (vm.TOP / "tests/selftests").glob("*_test.c")),
                  key=lambda program: (program == "unbind_test", program))
STRESS = ["stress.no_wrong_result", "stress.devices_work_and_are_empty", "stress.no_leak"]
# What depends on how the PCI device reaches memory.
ADDRESSING = ["buffers_test", "iommu_test", "pointers_test", "registered_test"]
# For each guest: what sysfs says of its device, and whether it runs all the tests.
IOMMUS = {"strict": ("iommu", True), "none": ("direct", True), "lazy": ("iommu", False),
          "pt": ("direct", False), "no-ats": ("no-ats", False), "swiotlb": ("swiotlb", False)}
DISK = bytes(range(256)) * 4096

BARE_SCRIPT = """
export PATH=/run/vm/bin
cat /sys/class/accel/accel0/addressing > addressing
"$@"
"""
# The guest boots with virtio_blk loaded before het.ko. The end tries the other order.
DISK_SCRIPT = """
export PATH=/run/vm/bin
drivers() { for driver in het virtio_blk; do
    cat /sys/bus/virtio/drivers/$driver/virtio*/../class; done; }

drivers > drivers.before
cat /dev/vda > disk.before
""" + BARE_SCRIPT + """
rmmod virtio_blk het
insmod /run/vm/modules/het.ko
insmod /run/vm/modules/virtio_blk.ko
drivers > drivers.after
cat /sys/bus/virtio/drivers/virtio_blk/virtio*/status > disk.status
cat /dev/vda > disk.after
printf written | dd of=/dev/vda conv=notrunc,fsync
grep 'virtio.*-messages' /proc/interrupts > interrupts
"""


def cases_of(iommu):
    if IOMMUS[iommu][1]:
        return [case for program in PROGRAMS for case in vm.selftest_cases(program)] + STRESS
    return [case for program in ADDRESSING for case in vm.selftest_cases(program)
            if case.startswith("het.pci.")]


def commands_of(iommu, seconds):
    words = ([*PROGRAMS[:-1], f"stress {seconds} 1", PROGRAMS[-1]] if IOMMUS[iommu][1] else
             [f"{program} -v pci -F mock" for program in ADDRESSING])
    return [vm.TOP / "build/vm/selftests" / each for each in words]


def two_cores():
    """So that the tests' backlog of work lasts for seconds on any machine."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def run_guest(folder, kernel, iommu, seconds):
    (folder / "disk.img").write_bytes(DISK)
    # The debug kernel has no driver for a disk, and is several times slower.
    debug = kernel == "debug"
    script, limit = (BARE_SCRIPT, 3600 + seconds) if debug else (DISK_SCRIPT, 900 + seconds)
    # het-schedd's probe would keep the module from being unloaded.
    with vm.start(folder, "--no-schedd", "--kernel", kernel, "--iommu", iommu, "--timeout", limit,
                  "--numa", "--local", "cpu0", "--disk", "disk.img", "sh", "-c", script, "sh",
                  vm.TOP / "tests/selftests/run", *commands_of(iommu, seconds),
                  text=True, errors="replace", preexec_fn=two_cores) as runner:
        output = ""
        for line in runner.stdout:
            output += line
            if "kill het-devd now" in line:
                [devd] = (pid for pid, command in vm.children(runner).items()
                          if command[0].endswith("/het-devd"))
                os.kill(devd, signal.SIGKILL)
        errors = runner.stderr.read()
    # Status 1 is that of a selftest that failed, which has a test of its own below.
    last = [line for line in output.splitlines() if line.strip()][-1:]
    failure = None if runner.returncode in (0, 1) else "\n".join([f"after {last}", errors])
    return SimpleNamespace(folder=folder, output=output, results=vm.tap_results(output),
                           failure=failure, debug=debug)


@pytest.fixture(scope="module")
def guests(tmp_path_factory, pytestconfig):
    """Gives the guest with that IOMMU, which runs when it is first asked for."""
    kernel, seconds = map(pytestconfig.getoption, ["kernel", "stress_seconds"])
    if subprocess.call(["make", "-s", "-f", "tools/vm/vm.mk", "vm-selftests"], cwd=vm.TOP):
        pytest.exit("the selftests don't build", 1)
    done = {}

    def guest(iommu):
        if iommu not in done:
            done[iommu] = run_guest(tmp_path_factory.mktemp(iommu), kernel, iommu, seconds)
        return done[iommu]

    return guest


def unless_it_failed(guest):
    if guest.failure:
        pytest.skip("the guest failed, as test_the_guest_runs_to_its_end says")
    return guest


@pytest.mark.parametrize("iommu", IOMMUS)
def test_the_guest_runs_to_its_end(guests, iommu):
    guest = guests(iommu)
    if guest.failure:
        pytest.fail(guest.failure, pytrace=False)
    assert (guest.folder / "addressing").read_text().strip() == IOMMUS[iommu][0]
    assert sorted(guest.results) == sorted(cases_of(iommu))


@pytest.mark.parametrize("iommu, name", [(iommu, name) for iommu in IOMMUS
                                         for name in cases_of(iommu)])
def test_selftest(guests, iommu, name):
    guest = guests(iommu)
    if name not in guest.results:
        unless_it_failed(guest)
    passed, skipped, lines = guest.results.get(name, (False, None, guest.output))
    assert passed, lines
    if skipped:
        pytest.skip(skipped)


@pytest.fixture
def reloaded(guests):
    guest = unless_it_failed(guests("strict"))
    if guest.debug:
        pytest.skip("the debug kernel has no virtio_blk")
    return guest.folder


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_real_disk_is_left_alone_whichever_driver_loads_first(reloaded, when):
    assert (reloaded / f"drivers.{when}").read_text().split() == ["0x120000", "0x010000"]
    assert (reloaded / f"disk.{when}").read_bytes() == DISK


def test_a_real_disk_is_not_marked_as_failed(reloaded):
    assert int((reloaded / "disk.status").read_text(), 16) == 0x0f


def test_the_disk_takes_only_its_own_writes(reloaded):
    assert (reloaded / "disk.img").read_bytes() == b"written" + DISK[7:]


def test_messages_come_by_remapped_msix(reloaded):
    fields = (reloaded / "interrupts").read_text().split()
    assert sum(map(int, fields[1:5])) > 0
    assert fields[5].startswith("IR-PCI-MSIX")
