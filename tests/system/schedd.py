# SPDX-License-Identifier: MIT
"""Runs het-schedd, and programs that keep it busy."""
import os
import select
import signal
import subprocess
import time
from pathlib import Path

ONE_CORE = "taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))
NO_NICE = ("setpriv", "--bounding-set", "-sys_nice") if os.geteuid() == 0 else ()
STRICT = "sharing.patience_ms = 60000"


def eventually(look):
    """The first true result, in a time that only a fault can exceed."""
    limit = time.monotonic() + 120
    while not (result := look()):
        assert time.monotonic() < limit
        time.sleep(0.05)
    return result


class Daemon:
    def __init__(self, command):
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, bufsize=0)
        self.log = []

    def wait_for(self, text):
        """Returns the next line of the log that holds `text`."""
        while True:
            assert select.select([self.process.stderr], [], [], 60)[0], self.log
            line = self.process.stderr.readline().decode()
            assert line, self.log
            self.log.append(line)
            if text in line:
                return line

    def reload(self, config, expected="reloaded"):
        Path("het.toml").write_text(config)
        self.process.send_signal(signal.SIGHUP)
        return self.wait_for(expected)

    def stop(self, how):
        self.process.send_signal(how)
        return self.process.wait(60)


class Load:
    """A het-test-load; tests/unit/schedd/load.cpp says what that does."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, text=True, bufsize=1)
        self.pid = self.process.pid

    def jobs(self):
        print(file=self.process.stdin)
        return int(self.process.stdout.readline())

    def goes_on(self, count=20):
        goal = self.jobs() + count
        return eventually(lambda: self.jobs() >= goal)

    def finish(self):
        """Returns how many jobs it has run, once it has checked them, and its warnings."""
        output, errors = self.process.communicate(timeout=120)
        assert self.process.returncode == 0, errors
        return int(output), errors
