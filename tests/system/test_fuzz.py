# SPDX-License-Identifier: MIT
"""A short, seeded run of each of het-devd's libFuzzer targets."""
import pytest


@pytest.mark.parametrize("name, runs, reached", [
    ("commands", 500, "run_sliced"),
    ("vhost", 300, "give_back"),
])
def test_no_input_breaks_the_device(program, monkeypatch, name, runs, reached):
    monkeypatch.setenv("ASAN_SYMBOLIZER_PATH", "/usr/bin/llvm-symbolizer")
    done = program(f"build/fuzz/{name}_fuzzer")(
        "-seed=1", f"-runs={runs}", "-max_len=64", "-len_control=0", "-timeout=120",
        "-print_coverage=1", "-print_funcs=0", "-close_fd_mask=2")
    assert f"Done {runs} runs" in done.stderr
    assert any(line.startswith("COVERED_FUNC") and reached in line
               for line in done.stderr.splitlines())
