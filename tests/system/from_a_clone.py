# SPDX-License-Identifier: MIT
"""For `make test-clone`: what is committed, by its git URL. Each test builds het anew."""
import sys

from outside import TOP, check_first_programs, run

URL = f"file://{TOP}"


def test_make_install(folder):
    run("git", "clone", URL, "het")
    run("make", "-C", "het", "install", f"PREFIX={folder}/prefix")
    run("rm", "-rf", "het")
    check_first_programs(folder / "prefix")


def test_pip_install(folder):
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", f"git+{URL}")
    assert run("venv/bin/python", TOP / "examples/saxpy.py") == "5.0\n"
