# SPDX-License-Identifier: MIT
"""het top, as text and on a terminal."""
import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios

import pytest

from schedd import Load, eventually


def test_it_needs_the_daemon_and_sane_options(het):
    assert "het-schedd isn't serving" in het("top", status=1).stderr
    for option, value in ("--interval", "0"), ("--interval", "nan"), ("--frames", "-1"):
        assert option in het("top", option, value, status=2).stderr


def test_it_shows_a_program_at_work(het, start, program):
    start()
    load = Load([het.path, "exec", "--class", "batch", "--weight", "7", "--",
                 program("het-test-load").path, "1"])
    row = rf"^{load.pid} +het-test-load +batch +7 +cpu0 +\w+ +\d+% +[1-9]\d* +~[\d.]+ m?W "
    shown = eventually(
        lambda: re.search(row, het("top", "--frames", 2, "--interval", 0.5).stdout, re.M))
    load.finish()
    assert shown.string.count("DEVICE  LOAD") == 2 and "\033" not in shown.string


@pytest.mark.parametrize("how", ["q", signal.SIGTERM])
def test_it_fits_the_terminal_outlives_the_daemon_and_tidies_up(het, start, how):
    daemon = start()
    ours, its = pty.openpty()
    fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("4H", 10, 30, 0, 0))
    mode = termios.tcgetattr(its)
    top = subprocess.Popen([het.path, "top", "--interval", "0.1"], stdin=its, stdout=its)
    screen = bytearray()

    def shows(text):
        while text not in screen:
            screen.extend(os.read(ours, 4096))

    shows(b"q quits")
    daemon.stop(signal.SIGTERM)
    shows(b"isn't serving")
    os.write(ours, b"q") if how == "q" else top.send_signal(how)
    shows(b"\033[?1049l")
    assert top.wait(60) == 0 and termios.tcgetattr(its) == mode
    assert max(map(len, re.split(rb"\r\n|\033\[[?\d]*\w", screen))) == 30
    os.close(ours)
    os.close(its)
