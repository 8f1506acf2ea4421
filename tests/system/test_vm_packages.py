# SPDX-License-Identifier: MIT
"""The packages, installed in a guest that runs systemd."""
import json
import os

import numpy as np
import pytest

import vm
from packages import PACKAGES, build_with_dkms, deb

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(os.geteuid() != 0, reason="dkms runs only as root")]

# The guest has no headers, so DKMS builds nothing there: emulated, that would take ten minutes.
SCRIPT = r"""
set -e
export PATH=/usr/sbin:/usr/bin HET_ENGINES=cpu,accel
trap 'journalctl --no-pager -b > journal.txt' EXIT
eventually() { for try in $(seq 240); do "$@" && return; sleep 0.5; done; return 1; }
as() { user=$1 groups=$2; shift 2; setpriv --reuid "$user" --regid "$user" "$groups" "$@"; }
gemm() {
    as 1000 --groups="$(getent group het | cut -d: -f3)" env HOME=/tmp \
        het run gemm --device "$1" --json in:A.npy in:A.npy "out:/tmp/$1.npy:f32:64x64"
}

# It would measure the emulated devices for minutes.
systemctl mask het-profile.service
# As any device's event may, this has udev read the rules before their group exists.
dpkg --unpack "$@" > install.txt 2>&1
udevadm control --reload
udevadm trigger --settle /dev/null
dpkg --configure --pending >> install.txt 2>&1
eventually het status > /dev/null
het doctor --json > without.json || true

install -D het.ko "/lib/modules/$(uname -r)/updates/dkms/het.ko"
depmod
udevadm trigger --settle --action=add --subsystem-match=pci
eventually test -c /dev/accel/accel0
udevadm settle
eventually sh -c 'journalctl -u het-schedd | grep -q "watch het.ko"'
gemm accel0 > accel0.json
eventually sh -c 'het status --json | tee status.json | jq -e ".counters.accel0.jobs_completed"'
het doctor --json > with.json

systemctl start het-devd
eventually test -c /dev/accel/accel1
udevadm settle
gemm accel1 > accel1.json
echo 'kernel void k(global float *x) { x[0] = 5; }' > /tmp/k.cl
het run /tmp/k.cl:k --device accel1 --range 1 out:K.npy:f32:1
grep CapEff "/proc/$(systemctl show --value -p MainPID het-devd)/status" > capabilities.txt

systemctl start het-devd-guest@cpu0
eventually test -S /run/het-devd/cpu0/socket
connect='import socket; socket.socket(socket.AF_UNIX).connect("/run/het-devd/cpu0/socket")'
eventually as 64055 --groups="$(getent group kvm | cut -d: -f3)" python3 -c "$connect"
as 64055 --clear-groups python3 -c "$connect" 2> stranger.txt || true

het exec --class batch -- het run gemm --device accel0 in:A.npy in:A.npy out:/tmp/c.npy:f32:64x64
cp /tmp/accel?.npy .

clinfo -l > registered.txt
dpkg --remove het-opencl-icd >> install.txt 2>&1
clinfo -l > removed.txt
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("systemd")
    for parent in folder, folder.parent, folder.parent.parent:
        parent.chmod(0o755)
    build_with_dkms(folder)
    np.save(folder / "A.npy", np.ones((64, 64), np.float32))
    done = vm.run(folder, "--systemd", "--iommu", "none", "--memory", 3072, "sh", "-c", SCRIPT,
                  "sh", *map(deb, PACKAGES), text=True)
    logs = "".join(file.read_text() for file in folder.glob("*.txt"))
    assert done.returncode == 0, done.stderr + logs
    return folder


def findings(guest, when):
    report = json.loads((guest / f"{when}.json").read_text())
    return {one["part"]: one for one in report["findings"]}


def test_the_package_and_the_doctor_say_what_is_missing(guest):
    assert "linux-headers-6.12-amd64" in (guest / "install.txt").read_text()
    driver = findings(guest, "without")["het.ko"]
    assert driver["state"] == "broken" and "linux-headers-6.12" in driver["remedy"]


def test_the_module_loads_itself_and_the_earlier_daemon_counts_and_reaches_it(guest):
    found = findings(guest, "with")
    assert found["/dev/accel/accel0"]["state"] == found["BPF probes"]["state"] == "ok"
    assert json.loads((guest / "status.json").read_text())["counters"]["accel0"]["energy_uj"] > 0
    assert "won't enforce" not in (guest / "journal.txt").read_text()


@pytest.mark.parametrize("device", ["accel0", "accel1"])
def test_a_member_of_the_group_computes(guest, device):
    assert (np.load(guest / f"{device}.npy") == 64).all()


def test_the_confined_daemon_runs_a_worker(guest):
    assert np.load(guest / "K.npy") == 5
    sys_module, sys_admin = 16, 21
    held = int((guest / "capabilities.txt").read_text().split()[1], 16)
    assert (held >> sys_module & 1, held >> sys_admin & 1) == (0, 1)


def test_only_qemus_group_reaches_the_guests_socket(guest):
    assert "PermissionError" in (guest / "stranger.txt").read_text()


def test_the_opencl_platform_is_registered_until_its_package_is_removed(guest):
    assert "Device #0: het" in (guest / "registered.txt").read_text()
    assert "het" not in (guest / "removed.txt").read_text()
