# SPDX-License-Identifier: MIT
"""Fixtures that run the built programs as a user does, apart from the machine's own het."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

import vm
from schedd import Daemon
from shim import cuda, driver  # noqa: F401 (fixtures)

TOP = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--programs", default=TOP / "build" / "bin", type=Path,
                     help="the folder of the programs under test")
    parser.addoption("--kernel", default="stable", help="what the driver's selftests run on")
    parser.addoption("--stress-seconds", default=10, type=int, help="of the driver's stress test")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: needs what only `make test-all` builds")


class Program:
    def __init__(self, path):
        self.path = path

    def __call__(self, *args, status=0, **options):
        """Runs it, and fails the test unless it exits with `status`."""
        done = subprocess.run([self.path, *map(str, args)], capture_output=True, text=True,
                              errors="replace", timeout=900, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *args):
        return json.loads(self(*args, "--json").stdout)


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in "HET_STATE_DIR", "HET_RUNTIME_DIR":
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        for name in "HET_ENGINES", "HET_POLICY":
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def shared_guest(tmp_path_factory):
    """A guest with two accel devices and het-schedd, whose configuration is ../schedd.toml."""
    folder = tmp_path_factory.mktemp("guest")
    (folder / "schedd.toml").touch()
    with vm.serving(folder, "--accel", "cpu0", "--accel", "cpu0", "--schedd-config",
                    "schedd.toml", "--timeout", 1700) as guest:
        yield guest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def program(folder, pytestconfig):
    """Finds a program under test by its name, or elsewhere by its path from the top."""
    programs = pytestconfig.getoption("programs")
    return lambda name: Program((TOP if os.sep in name else programs) / name)


@pytest.fixture
def het(program):
    return program("het")


@pytest.fixture
def start(program, folder, monkeypatch):
    """Starts a het-schedd, which sees the machine's /sys and /proc/stat in the current folder."""
    monkeypatch.setenv("HET_RUNTIME_DIR", str(folder / "run"))
    daemons = []

    def start_daemon(config=None, args=("--no-probe",), under=()):
        if config is not None:
            Path("het.toml").write_text(config)
            args = [*args, "--config", "het.toml"]
        daemons.append(Daemon([*under, program("het-schedd").path, "--system-root", ".", *args]))
        daemons[-1].wait_for("serving")
        return daemons[-1]

    yield start_daemon
    for daemon in daemons:
        daemon.stop(signal.SIGKILL)
        daemon.process.stderr.close()
