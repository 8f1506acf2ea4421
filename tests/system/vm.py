# SPDX-License-Identifier: MIT
"""Runs commands in the guest, and reads what test programs print there."""
import contextlib
import re
import shlex
import subprocess
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
RUN = TOP / "tools/vm/run"


def start(folder, *args, **options):
    return subprocess.Popen([RUN, *map(str, args)], cwd=folder, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, **options)


def run(folder, *args, **options):
    """The runner has a time limit of its own."""
    return subprocess.run([RUN, *map(str, args)], cwd=folder, capture_output=True, **options)


SERVE = """
while [ ! -e stop ]; do
    if [ -e next ]; then
        mv next current
        sh current > output 2>&1
        echo $? > ending && mv ending status
    fi
    sleep 0.5
done
"""


class Guest:
    """A running guest that takes one command after another, through the folder that it shares."""

    def __init__(self, folder, runner):
        self.top, self.runner = folder, runner

    def folder(self, name):
        (self.top / name).mkdir()
        return self.top / name

    def run(self, folder, *command):
        """Fails unless the command succeeds."""
        words = shlex.join(map(str, command))
        (self.top / "draft").write_text(f"cd {shlex.quote(str(folder))} && exec {words}")
        (self.top / "draft").rename(self.top / "next")
        while not (self.top / "status").exists():
            assert self.runner.poll() is None, self.runner.communicate()
            time.sleep(0.1)
        status = int((self.top / "status").read_text())
        (self.top / "status").unlink()
        assert status == 0, (self.top / "output").read_text()


@contextlib.contextmanager
def serving(folder, *args):
    with start(folder, *args, "sh", "-c", SERVE, text=True) as runner:
        try:
            yield Guest(folder, runner)
        finally:
            (folder / "stop").touch()
        said = runner.communicate()
    assert runner.returncode == 0, said


def children(process):
    """The command line of each of a runner's processes, by process id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{process.pid}\n".encode() in (folder / "status").read_bytes():
                found[int(folder.name)] = (folder / "cmdline").read_text().split("\0")
    return found


def selftest_cases(program):
    """From the source, since pytest wants the names before any guest has booted."""
    source = (TOP / "tests/selftests" / f"{program}.c").read_text()
    fixtures = {"HET": ["het.pci"] + ([] if "#define ONLY_PCI" in source else ["het.local"]),
                "MOCK": ["mock"]}
    return [f"{fixture}.{name}" for kind, name in re.findall(r"^(\w+)_TEST\((\w+)\)", source, re.M)
            for fixture in fixtures[kind]]


def tap_results(text):
    """Whether each case passed, why it was skipped, and the lines that it printed, by name."""
    results, lines = {}, []
    for line in text.splitlines():
        lines.append(line)
        if verdict := re.fullmatch(r"(ok|not ok) \d+ ([\w.]+)(?: # SKIP (.*))?", line):
            results[verdict[2]] = (verdict[1] == "ok", verdict[3], "\n".join(lines))
            lines = []
    return results
