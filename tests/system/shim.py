# SPDX-License-Identifier: MIT
"""Fixtures that run CUDA programs under `het exec`, on the fake driver and on a real GPU."""
import ctypes
import json
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

CLIENT = sys.executable, "-BS", str(Path(__file__).with_name("cuda_client.py"))
only_fake = pytest.mark.parametrize("driver", ["fake"], indirect=True)
only_real = pytest.mark.parametrize("driver", ["real"], indirect=True)


class Client:
    """A cuda_client.py."""

    def __init__(self, command, **options):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        text=True, bufsize=1, **options)
        self.pid = self.process.pid

    def tell(self, expression):
        print(expression, file=self.process.stdin)

    def has_answered(self, seconds):
        return bool(select.select([self.process.stdout], [], [], seconds)[0])

    def answer(self):
        assert self.has_answered(120)
        line = self.process.stdout.readline()
        assert line, f"it has ended with {self.process.wait()}"
        return json.loads(line)

    def __call__(self, expression):
        self.tell(expression)
        return self.answer()

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(120) == 0


@pytest.fixture(params=["fake", "real"])
def driver(request, program, monkeypatch):
    if request.param == "real":
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            pytest.skip("this machine has no gpu0/cuda")
    else:
        folder = program("het").path.parent.parent / "tests/fake-driver"
        if not folder.exists():
            pytest.skip("the fake driver needs CUDA's header")
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder.resolve()), prepend=os.pathsep)
    return request.param


@pytest.fixture
def cuda(driver, het):
    """Starts a client, whose `gpu` is its first GPU, under `het exec` with those options."""
    clients = []

    def start_client(*options, command=CLIENT, gpu=True, **more):
        clients.append(Client([het.path, "exec", *options, "--", *command], **more))
        if gpu:
            clients[-1]("(gpu := Gpu())")
        return clients[-1]

    yield start_client
    for each in clients:
        each.process.kill()
        each.process.wait()
        each.process.stdout.close()


def sibling_of(client):
    """The options that start another process in the same program, as its child would be."""
    return {"env": client("dict(os.environ)")}


def rows(het, client):
    return {each["device"]: each for each in het.json("status")["programs"]
            if each["pid"] == client.pid}


def row(het, client):
    return rows(het, client).get("gpu0", {})
