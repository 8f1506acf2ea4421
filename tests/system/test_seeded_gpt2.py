# SPDX-License-Identifier: MIT
"""het-gpt2 on each kind of device, with a small seeded model whose tokens NumPy works out."""
import json
import string
import struct
from pathlib import Path

import numpy as np
import pytest

from outside import TOP

LAYERS, HEADS, WIDTH, PLACES, NEW = 2, 3, 192, 128, 24
# A token for each letter, and their number is no multiple of a work-group's.
LETTERS = string.ascii_letters + string.digits + "."
# The second is longer than the batch of tokens that are read at once, and than a head's lanes.
PROMPTS = ["A", LETTERS + LETTERS[::-2], "Short"]


def seeded_weights():
    draw = np.random.default_rng(0).normal
    weights = {"wte.weight": draw(0, 0.2, (len(LETTERS), WIDTH)),
               "wpe.weight": draw(0, 0.2, (PLACES, WIDTH))}
    sizes = {"ln_f": [WIDTH]}
    for layer in range(LAYERS):
        sizes |= {f"h.{layer}.{name}": size for name, size in {
            "ln_1": [WIDTH], "attn.c_attn": [WIDTH, 3 * WIDTH], "attn.c_proj": [WIDTH, WIDTH],
            "ln_2": [WIDTH], "mlp.c_fc": [WIDTH, 4 * WIDTH], "mlp.c_proj": [4 * WIDTH, WIDTH],
        }.items()}
    for name, size in sizes.items():
        weights[f"{name}.weight"] = draw(int(len(size) == 1), 0.1, size)
        weights[f"{name}.bias"] = draw(0, 0.1, size[-1])
    return {name: values.astype("<f4") for name, values in weights.items()}


def logits_after(weights, tokens):
    """In float64, from the whole text, with no cache."""
    def normal(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count = len(tokens)
    x = weights["wte.weight"][tokens].astype(float) + weights["wpe.weight"][:count]
    for layer in (f"h.{index}" for index in range(LAYERS)):
        qkv = linear(normal(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        queries, keys, values = qkv.reshape(count, 3, HEADS, 64).transpose(1, 2, 0, 3)
        shares = np.tril(np.exp(queries @ keys.swapaxes(1, 2) / 8))
        attended = shares / shares.sum(2, keepdims=True) @ values
        x += linear(attended.swapaxes(0, 1).reshape(count, WIDTH), f"{layer}.attn.c_proj")
        wide = linear(normal(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
        wide *= (1 + np.tanh(np.sqrt(2 / np.pi) * (wide + 0.044715 * wide ** 3))) / 2
        x += linear(wide, f"{layer}.mlp.c_proj")
    return weights["wte.weight"] @ normal(x, "ln_f")[-1]


@pytest.fixture(scope="module")
def expected():
    weights, texts = seeded_weights(), []
    for prompt in PROMPTS:
        tokens = [LETTERS.index(letter) for letter in prompt]
        for _ in range(NEW):
            logits = logits_after(weights, tokens)
            second, first = np.sort(logits)[-2:]
            assert first - second > 1e-3, "float32 could settle this either way"
            tokens.append(logits.argmax())
        texts.append("".join(LETTERS[token] for token in tokens[-NEW:]))
    assert all(len(set(text)) > 4 for text in texts), "so dull a model would hide faults"
    return texts


@pytest.fixture
def model(folder):
    entries, data = {}, b""
    for name, values in seeded_weights().items():
        entries[name] = {"dtype": "F32", "shape": values.shape,
                         "data_offsets": [len(data), len(data) + values.nbytes]}
        data += values.tobytes()
    header = json.dumps(entries).encode()
    Path("model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data)
    Path("config.json").write_text(json.dumps({
        "n_layer": LAYERS, "n_head": HEADS, "n_embd": WIDTH, "n_positions": PLACES,
        "vocab_size": len(LETTERS), "layer_norm_epsilon": 1e-5, "eos_token_id": len(LETTERS)}))
    Path("vocab.json").write_text(json.dumps({text: at for at, text in enumerate(LETTERS)}))
    Path("merges.txt").touch()
    return folder


@pytest.mark.parametrize("device", ["", "cpu0/cpu", "cpu0/opencl", "gpu0/cuda", "gpu0/opencl",
                                    "gpu7"])
def test_the_text_is_that_of_numpy(program, het, model, expected, device, monkeypatch):
    if device == "gpu7":
        monkeypatch.setenv("HET_SIMULATE", f"{TOP}/tools/sim/platforms/gpu-server.toml:gpu7")
    if device.startswith("gpu0") and not any(
            one["name"] == "gpu0" and device.split("/")[1] in one["engines"]
            for one in het.json("devices")["devices"]):
        pytest.skip(f"this machine has no {device}")
    done = program("het-gpt2")(model, "--json", "--tokens", NEW, "--device", device, *PROMPTS)
    assert [json.loads(line)["text"] for line in done.stdout.splitlines()] == expected
