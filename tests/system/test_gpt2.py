# SPDX-License-Identifier: MIT
"""het-gpt2 against what bench/gpt2/peer.py printed for openai-community/gpt2."""
import json
import os
import struct
import tomllib
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
MODEL = TOP / "build/gpt2"
CASES = tomllib.loads(Path(__file__).with_name("gpt2.toml").read_text())

pytestmark = pytest.mark.skipif(not (MODEL / "model.safetensors").exists(),
                                reason="GPT-2 isn't there; `make gpt2-model` downloads it")


@pytest.fixture
def gpt2(program):
    return program("het-gpt2")


@pytest.fixture
def copy(folder):
    """Replaces one file in a copy of the model."""
    for file in MODEL.glob("*.*"):
        Path(file.name).symlink_to(file)

    def replace(name, content):
        Path(name).unlink()
        Path(name).write_bytes(content)
    return replace


def check(gpt2, cases, count, *options, model=MODEL):
    lines = gpt2(model, "--json", "--tokens", count, *options, "--",
                 *(case["prompt"] for case in cases)).stdout.splitlines()
    made = [json.loads(line) for line in lines]
    assert ([(one["prompt_tokens"], one["tokens"]) for one in made]
            == [(case["prompt_tokens"], case["tokens"][:count]) for case in cases])
    return made


def test_fifty_tokens_equal_those_of_transformers(gpt2):
    made = check(gpt2, CASES["long"], 50)
    assert [one["text"] for one in made] == [case["text"] for case in CASES["long"]]


def test_odd_prompts(gpt2):
    check(gpt2, CASES["odd"], 3)


def test_the_opencl_variants(gpt2):
    check(gpt2, CASES["long"][:1], 6, "--device", "cpu0/opencl")


def test_text_is_shown_after_its_prompt(gpt2):
    case = CASES["long"][0]
    assert gpt2(MODEL, case["prompt"]).stdout == case["prompt"] + case["text"] + "\n"


def test_files_with_a_bom_and_crlf(gpt2, copy):
    for name in "config.json", "merges.txt", "vocab.json":
        copy(name, b"\xef\xbb\xbf" + (MODEL / name).read_bytes().replace(b"\n", b"\r\n"))
    check(gpt2, CASES["long"][:1], 2, model=".")


@pytest.mark.parametrize("args, cause", [
    ([""], "the prompt has 0 tokens"),
    (["a " * 1000], "from 1 to 1024 less the 50"),
    ([os.fsdecode(b"caf\xe9!")], "isn't UTF-8, at byte 3"),
    (["a" * 70000], "at most 64 KiB"),
    (["--device", "gpu9", "a"], "gpu9"),
    (["--token=3", "a"], "unknown option"),
])
def test_bad_prompts(gpt2, args, cause):
    assert cause in gpt2(MODEL, *args, status=2).stderr


def config(**changes):
    return json.dumps(json.loads((MODEL / "config.json").read_text()) | changes).encode()


def start_of_weights():
    with (MODEL / "model.safetensors").open("rb") as file:
        return file.read(100_000)


@pytest.mark.parametrize("name, content, cause", [
    ("config.json", lambda: config(n_layer=-1), "config.json: n_layer must be from 1"),
    ("config.json", lambda: config(n_layer=13), "has no tensor h.12"),
    ("config.json", lambda: config(n_head=8), "64 times n_head"),
    ("config.json", lambda: config(n_positions=512), "calls for 512x768"),
    ("config.json", lambda: config(activation_function="relu"), "gelu_new"),
    ("vocab.json", lambda: b"[" * 100_000, "nests deeper"),
    ("vocab.json", lambda: b'{"a": 0}', "has 1 tokens"),
    ("model.safetensors", start_of_weights, "is cut short"),
    ("model.safetensors", lambda: struct.pack("<Q", 1 << 60), "more than 16 MiB"),
])
def test_bad_files(gpt2, copy, name, content, cause):
    copy(name, content())
    assert cause in gpt2(".", "a", status=2).stderr
