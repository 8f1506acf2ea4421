# SPDX-License-Identifier: MIT
"""`het trace`: the merged trace, the summary, and how the program's end is passed on."""
import os
import signal
import subprocess
from pathlib import Path

import pytest


def test_a_program_without_het_leaves_the_old_trace(het, folder):
    Path("het-trace.json").write_text("old")
    done = het("trace", "--", "false", status=1, env={**os.environ, "TMPDIR": str(folder)})
    assert "false used no het context" in done.stderr
    assert os.listdir() == ["het-trace.json"] and Path("het-trace.json").read_text() == "old"


def test_arguments_and_input_reach_the_program_unchanged(het):
    words = ["", "--", "-o", "--help", "[a,b]", "{}", "run", "a b"]
    done = het("trace", "--", "sh", "-c", 'printf "%s\\n" "$@"; cat', "sh", *words, input="end")
    assert done.stdout.splitlines() == [*words, "end"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_goes_to_the_program(het, folder, number):
    with subprocess.Popen([het.path, "trace", "--", "sh", "-c", "echo; exec sleep 900"], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
                          env={**os.environ, "TMPDIR": str(folder)}) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert f"killed by signal {number:d}" in process.communicate()[1]
    assert process.returncode == 128 + number and os.listdir() == []


@pytest.mark.parametrize("args, cause", [
    ([], "name a program"), (["--"], "name a program"), (["touch", "ran"], "touch"),
    (["--", "./absent"], "can't run ./absent: No such file"),
    (["-o", "absent/t", "--", "touch", "ran"], "can't write absent/t: No such file"),
    (["-o", ".", "--", "touch", "ran"], "is a folder"),
    (["-o", "", "--", "touch", "ran"], "is empty")])
def test_bad_usage_runs_nothing(het, args, cause):
    assert cause in het("trace", *args, status=2).stderr
    assert os.listdir() == []
