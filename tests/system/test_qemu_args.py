# SPDX-License-Identifier: MIT
"""`het qemu-args`. Every test guest is booted with what it prints."""
import subprocess
from xml.etree import ElementTree

import pytest

SOCKET = "/run/it's <a>, & $(b)"


@pytest.mark.parametrize("version, option", [
    ("7.2", "reconnect=1"), ("9.1.3", "reconnect=1"), ("9.2", "reconnect-ms=1000"),
    ("QEMU emulator version 10.2.0 (Debian 1:10.2.0+ds-1)", "reconnect-ms=1000")])
def test_reconnecting_is_asked_for_as_that_version_wants(het, version, option):
    arguments = dict(het.json("qemu-args", "--qemu-version", version, "s")["arguments"])
    assert arguments["-chardev"].endswith(f",path=s,{option}")


def test_the_shell_and_libvirt_read_the_same_arguments(het):
    options = ["qemu-args", "--qemu-version", "8.0", "--iommu", "ats", SOCKET, "second"]
    words = [word for pair in het.json(*options)["arguments"] for word in pair]
    assert any(SOCKET.replace(",", ",,") in word for word in words)
    printed = subprocess.run(["sh", "-c", "printf '%s\\n' " + het(*options).stdout],
                             capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == words

    domain = ElementTree.fromstring(het(*options, "--libvirt").stdout)
    assert domain.find("devices/iommu/driver").get("iotlb") == "on"
    values = [each.get("value") for each in domain.findall("{*}commandline/{*}arg")]
    assert [value.split(",bus=pcie.0")[0] for value in values] == words[-12:]


@pytest.mark.parametrize("args, text", [([], "SOCKET"), (["s", "--iommu", "amd"], "amd"),
                                        (["s", "--qemu-version", "new"], "no version")])
def test_a_mistake_is_named(het, args, text):
    assert text in het("qemu-args", *args, status=2).stderr
