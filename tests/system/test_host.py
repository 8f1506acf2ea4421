# SPDX-License-Identifier: MIT
"""libhet inside a program that exits, forks, has limits, or brings libraries of its own."""
import os
import resource
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def host(program):
    return program("het-test-host")


@pytest.mark.parametrize("mode, counts", [
    ("products", [1, 10, 13, 16, 20, 25, 5000]), ("source", [1, 5000]), ("functors", [100_000]),
    ("thread", [15, 5000]), ("endless", [1])])
def test_exit_with_a_live_context(host, mode, counts):
    for count in counts:
        assert host(f"exit-{mode}", count).stdout == ""


def test_a_failure_that_nobody_has_seen_is_shown_at_exit(host):
    assert "not positive definite" in host("exit-failure").stderr


def test_opencl_c_loads_no_compiler_and_frees_the_code_of_dropped_kernels(host):
    assert host("source", 24).stdout == "16 pages of code\n"


def test_a_static_destructor_still_gets_its_results(host):
    done = host("static", 2000)
    assert (done.stdout, done.stderr) == ("checked\n", "")


def test_the_child_of_a_fork_during_work_has_a_context_of_its_own(host):
    for microseconds in *range(0, 3000, 300), 20_000, 40_000:
        assert host("fork", microseconds).stdout == ""


def outcome(command, **options):
    """Either a right result, or an error of het's."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode in (0, 3), done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become a user that has no processes")
def test_a_limit_on_threads(host):
    with tempfile.TemporaryDirectory() as folder:
        # The tree may be in a folder that other users can't enter.
        os.chmod(folder, 0o777)
        shutil.copytree(host.path.parent / "../lib", f"{folder}/lib", symlinks=True)
        Path(folder, "bin").mkdir()
        copy = shutil.copy(host.path, f"{folder}/bin")
        said = [outcome([copy, "products", "40"], user=61_234, cwd=folder,
                        env=os.environ | {"HET_STATE_DIR": f"{folder}/{threads}"},
                        preexec_fn=lambda most=threads: resource.setrlimit(resource.RLIMIT_NPROC,
                                                                           (most, most)))
                for threads in (1, 2, 3, 4, 5, 6, 8, 12)]
    assert ["limit of threads" in text for text in said[:2]] == [True, True]
    assert set(said[2:]) == {""}


def test_a_limit_on_address_space(host):
    said = [outcome([host.path, "products", "40"],
                    preexec_fn=lambda most=mib << 20: resource.setrlimit(resource.RLIMIT_AS,
                                                                         (most, most)))
            for mib in (120, 200, 300, 450, 600, 900, 64_000)]
    assert "address space" in said[0] and said[-1] == ""


def test_a_locked_store_is_left_alone(host, monkeypatch, folder):
    monkeypatch.setenv("HET_STATE_DIR", str(folder))
    host("products", 20)
    before = (folder / "profiles.db").read_bytes()
    holder = sqlite3.connect(folder / "profiles.db", isolation_level=None)
    holder.execute("begin exclusive")
    host("products", 20)
    holder.close()
    assert (folder / "profiles.db").read_bytes() == before


def test_more_threads_than_openblas_was_built_for(host):
    done = host("threads", 160)
    assert done.stdout + done.stderr == ""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="this machine has one core")
def test_openmp_binds_only_its_own_threads(host):
    unbound = host("openmp").stdout.split()
    bound = host("openmp", env=os.environ | {"OMP_PROC_BIND": "true"}).stdout.split()
    assert bound == ["1", *unbound[1:]] != unbound
