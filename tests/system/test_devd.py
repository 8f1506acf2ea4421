# SPDX-License-Identifier: MIT
"""het-devd's command line."""
import socket
import struct
import subprocess
import time

import pytest


@pytest.mark.parametrize("args, status, text", [
    ([], 2, "--local"),
    (["--local", "--socket", "a"], 2, "Exactly 1"),
    (["--socket", "a", "--device", "cpu0", "--device", "cpu0"], 2, "once for each --device"),
    (["--socket", "a", "--uuid", "12"], 2, "32 hexadecimal digits"),
    (["--socket", "a", "--remove"], 2, "requires --local"),
    (["--socket", "a", "--socket-group", "no such"], 2, "there is no group"),
    (["--socket", "a", "--device", "cpu0/none"], 1, "there are: cpu0/cpu"),
    (["--socket", "missing/a"], 1, "can't listen at missing/a"),
])
def test_a_mistake_is_named(program, args, status, text):
    assert text in program("het-devd")(*args, status=status).stderr


def test_each_device_gets_a_socket_and_all_are_served_at_once(program, folder):
    get_queue_count = struct.pack("<III", 17, 1, 0)
    command = [program("het-devd").path, "--socket-dir", ".", "--device", "CPU0",
               "--device", "cpu0/opencl"]
    with subprocess.Popen(command) as devd, socket.socket(socket.AF_UNIX) as first, \
            socket.socket(socket.AF_UNIX) as second:
        try:
            for front_end, name in (first, "cpu0.sock"), (second, "cpu0-opencl.sock"):
                while front_end.connect_ex(name) != 0:
                    assert devd.poll() is None
                    time.sleep(0.01)
                front_end.sendall(get_queue_count)
                assert struct.unpack("<IIIQ", front_end.recv(20, socket.MSG_WAITALL))[3] == 2
                assert (folder / name).stat().st_mode & 0o077 == 0
        finally:
            devd.kill()
