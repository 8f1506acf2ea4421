# SPDX-License-Identifier: MIT
"""The first programs run, and the manual shows them as they are."""
import re
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("name, output", [("saxpy", "5\n"), ("scale", "10 20 30 40\n")])
def test_example(program, name, output):
    assert program(f"example-{name}")().stdout == output


def test_the_readme_shows_the_real_example():
    shown = re.search(r"```cpp\n(.*?)```", (TOP / "README.md").read_text(), re.DOTALL)[1]
    assert shown in (TOP / "examples" / "saxpy.cpp").read_text()
