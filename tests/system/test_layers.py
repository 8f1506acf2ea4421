# SPDX-License-Identifier: MIT
"""The check of `make lint` that libhet's folders depend one way."""
import subprocess
from pathlib import Path

import pytest

TOOL = Path(__file__).resolve().parents[2] / "tools" / "layers"


@pytest.mark.parametrize(("file", "text", "complaint"), [
    ("exec/a.hpp", '#include "graph/job.hpp"\nstruct Job;\n', None),
    ("graph/a.hpp", '#include "exec/command.hpp"\n', "graph/ may not include exec/"),
    ("graph/a.hpp", "struct Command;\n", "graph/ may not declare Command, of exec/"),
    ("sched/a.cpp", '#include "graph/job.hpp"\n', "sched/ may not include graph/"),
    ("sched/a.cpp", "auto now = Clock::now();\n", "sched/ may not use Clock::now"),
    ("extra/a.cpp", "", "extra: tools/layers gives this folder no place"),
])
def test_a_use_against_the_order_is_named(tmp_path, file, text, complaint):
    files = {"graph/job.hpp": "struct Job {};\n", "exec/command.hpp": "struct Command {};\n"}
    for name, content in (files | {file: text}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    done = subprocess.run([TOOL, tmp_path], capture_output=True, text=True, check=False)
    assert done.returncode == (1 if complaint else 0)
    assert (complaint or "") in done.stderr
