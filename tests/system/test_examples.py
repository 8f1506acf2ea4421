# SPDX-License-Identifier: MIT
"""The first programs run."""
import pytest


@pytest.mark.parametrize("name, output", [("saxpy", "5\n"), ("scale", "10 20 30 40\n")])
def test_example(program, name, output):
    assert program(f"example-{name}")().stdout == output
