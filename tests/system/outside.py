# SPDX-License-Identifier: MIT
"""Builds and runs first programs as the manual says, outside the tree."""
import os
import re
import shutil
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
GUIDE = (TOP / "Documentation/getting-started.md").read_text()


def run(*command, **options):
    # A make that runs the tests must not pass its own settings on.
    inherited = "MAKEFLAGS", "DESTDIR", "PREFIX", "SYSCONFDIR", "SYSTEMLIBDIR"
    env = {name: value for name, value in os.environ.items() if name not in inherited}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          env=env | options.pop("env", {}), **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shown(language, word):
    """The guide's block that has the word."""
    return next(block for block in re.findall(rf"```{language}\n(.*?)```", GUIDE, re.S)
                if word in block)


def check_first_programs(prefix):
    """In the current folder."""
    for name in "scale.c", "saxpy.cpp":
        shutil.copy(prefix / "share/doc/het/examples" / name, ".")
    paths = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    assert run("bash", "-ec", shown("sh", "pkg-config"), env=paths) == "10 20 30 40\n5\n"

    Path("CMakeLists.txt").write_text(shown("cmake", "find_package"))
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out")
    assert run("out/saxpy") == "5\n"
    assert f"{prefix}/lib/libhet.so.0" in run("ldd", "out/saxpy")
