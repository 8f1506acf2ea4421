# SPDX-License-Identifier: MIT
"""tools/vm/run itself."""
import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import vm

ODD_ARGUMENTS = [b"", b"two words", b"$(id) `id` *", b"it's \"so\"", b"a\nb", b"--help", b"\xff"]
BLOB = bytes(range(256)) * 2048 + b"\r\n no newline"

SCRIPT = """
printf '%s\\0' "$@" > arguments
pwd > where
command -v het-devd > found
cat ../beside > copy
touch /var/tmp/het-vm-test 2> refusal
echo scratch > /tmp/het-vm-test-$$ && echo /tmp/het-vm-test-$$ > scratch
cat blob
printf 'one\\r\\n' >&2
printf two > /dev/stderr
setsid sleep 1000 &
exit 42
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runner") / "a folder, it's odd"
    folder.mkdir()
    (folder / "blob").write_bytes(BLOB)
    (folder / "../beside").write_text("seen")
    done = vm.run(folder, "--no-schedd", "sh", "-c", SCRIPT, "sh", *map(os.fsdecode, ODD_ARGUMENTS))
    assert done.returncode == 42, done.stderr
    return SimpleNamespace(done=done, folder=folder, read=lambda name: (folder / name).read_bytes())


def test_the_two_outputs_are_exact(guest):
    assert guest.done.stdout == BLOB
    assert guest.done.stderr == b"one\r\ntwo"


def test_arguments_stay_text(guest):
    assert guest.read("arguments").split(b"\0")[:-1] == ODD_ARGUMENTS


def test_the_command_runs_here_with_the_built_programs(guest):
    assert guest.read("where") == bytes(guest.folder) + b"\n"
    assert guest.read("found") == bytes(vm.TOP / "build/bin/het-devd") + b"\n"


def test_the_rest_of_the_host_is_read_only(guest):
    assert guest.read("copy") == b"seen"
    assert b"Read-only file system" in guest.read("refusal")
    assert not os.path.exists(guest.read("scratch").strip())


def test_a_warning_in_the_kernels_log_fails_the_run(tmp_path):
    done = vm.run(tmp_path, "--no-schedd", "sh", "-c", "echo '<4>WARNING: made up' > /dev/kmsg")
    assert done.returncode == 125
    assert b"WARNING: made up" in done.stderr


def test_the_time_limit(tmp_path):
    done = vm.run(tmp_path, "--timeout", 1, "sleep", 1000)
    assert done.returncode == 124
    assert b"stopped after 1 s" in done.stderr


def test_a_signal_leaves_nothing_behind(tmp_path):
    with vm.start(tmp_path, "--no-schedd", "sh", "-c", "echo up; sleep 1000",
                  env={**os.environ, "TMPDIR": str(tmp_path)}) as runner:
        assert runner.stdout.readline() == b"up\n"
        children, files = vm.children(runner), list(tmp_path.iterdir())
        runner.terminate()
    assert len(children) == 2 and files
    assert runner.returncode == 128 + signal.SIGTERM
    assert not any(Path(f"/proc/{pid}").exists() for pid in children)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("args, status, cause", [
    ([], 2, "no command"),
    (["--disk", "missing.img", "true"], 2, "missing.img: no such file"),
    (["--schedd-config", "bad.toml", "true"], 2, "gaol"),
    (["--accel", "nonesuch", "true"], 125, "nonesuch"),
])
def test_bad_usage_is_named(tmp_path, args, status, cause):
    (tmp_path / "bad.toml").write_text('gaol = "time"\n')
    done = vm.run(tmp_path, *args, text=True)
    assert done.returncode == status
    assert cause in done.stderr
