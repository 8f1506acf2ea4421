# SPDX-License-Identifier: MIT
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import Program


def findings(het, status=0):
    return {one["part"]: one
            for one in json.loads(het("doctor", "--json", status=status).stdout)["findings"]}


def test_what_is_optional_is_only_absent(het, monkeypatch):
    Path("vendors").mkdir()
    monkeypatch.setenv("OCL_ICD_VENDORS", "vendors/")
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    found = findings(het)
    assert found["cpu0/cpu"]["state"] == "ok"
    assert found["opencl"]["state"] == found["het-schedd"]["state"] == "absent"
    assert found["het-compile"]["state"] == "ok"
    assert "to mend: to share devices" in het("doctor").stdout


def test_it_finds_the_daemon(het, start):
    start()
    found = findings(het)
    assert (found["het-schedd"]["state"], found["BPF probes"]["state"]) == ("ok", "absent")


def test_a_store_that_cannot_be_written_is_broken(het, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("HET_STATE_DIR", "file/state")
    store = findings(het, status=1)["profile store"]
    assert store["state"] == "broken" and "HET_STATE_DIR" in store["remedy"]


def test_a_missing_plug_in_is_named(het, folder):
    shutil.copytree(het.path.parent / "../lib", "lib", ignore=shutil.ignore_patterns("*cpu-kern*"))
    Path("bin").mkdir()
    cores = findings(Program(shutil.copy(het.path, folder / "bin")), status=1)["cpu0/cpu"]
    assert cores["state"] == "broken" and "het-cpu-kernels.so" in cores["detail"]


@pytest.mark.skipif(Path("/sys/module/het").exists(), reason="het.ko is loaded")
def test_an_old_kernel_is_told_which_to_install(het):
    done = subprocess.run(["setarch", "--uname-2.6", het.path, "doctor", "--json"],
                          capture_output=True, check=True)
    [driver] = (one for one in json.loads(done.stdout)["findings"] if one["part"] == "het.ko")
    assert "older than 6.12" in driver["remedy"] and "linux-image-6.12-amd64" in driver["remedy"]
