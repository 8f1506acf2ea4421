# SPDX-License-Identifier: MIT
"""Usage: peer.py MODEL cpu|cuda|graph TOKENS PROMPT...

Prints what `het-gpt2 --json` does, by PyTorch: in eager mode on a device, or with each step on the
GPU as one CUDA graph. A folder that has only the configuration and the tokenizer is first given
seeded weights.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
import transformers
from torch.nn import functional


class Eager:
    """A bare loop around the model, since generate() is slower."""

    def __init__(self, model: transformers.GPT2LMHeadModel) -> None:
        self.model = model

    def tokens(self, given: list[int]) -> Iterator[int]:
        cache = None
        while True:
            step = self.model(torch.tensor([given], device=self.model.device),
                              past_key_values=cache, use_cache=True, logits_to_keep=1)
            cache, given = step.past_key_values, [int(step.logits[0, -1].argmax())]
            yield given[0]


class Graphs:
    """The model's layers over a cache of fixed size, captured once for each length of input."""

    LONGEST = 64

    def __init__(self, model: transformers.GPT2LMHeadModel) -> None:
        self.model = model
        config = model.config
        self.heads = config.n_head
        self.cache = torch.zeros(config.n_layer, 2, self.heads, self.LONGEST,
                                 config.n_embd // self.heads, device="cuda")
        self.columns = torch.arange(self.LONGEST, device="cuda")
        self.given = torch.zeros(self.LONGEST, dtype=torch.long, device="cuda")
        self.done = torch.zeros(1, dtype=torch.long, device="cuda")
        self.graphs: dict[int, torch.cuda.CUDAGraph] = {}

    def step(self, count: int) -> None:
        """Takes in `count` tokens, and leaves the next one as the first given."""
        body = self.model.transformer
        places = self.done + self.columns[:count]
        hidden = torch.where(self.columns <= places[:, None], 0.0, -torch.inf)
        x = body.wte(self.given[:count]) + body.wpe(places)
        for block, cache in zip(body.h, self.cache, strict=True):
            parts = block.attn.c_attn(block.ln_1(x)).view(count, 3, self.heads, -1)
            parts = parts.permute(1, 2, 0, 3)
            cache.index_copy_(2, places, parts[1:])
            mixed = functional.scaled_dot_product_attention(parts[:1], cache[:1], cache[1:], hidden)
            x = x + block.attn.c_proj(mixed[0].transpose(0, 1).reshape(count, -1))
            wide = functional.gelu(block.mlp.c_fc(block.ln_2(x)), approximate="tanh")
            x = x + block.mlp.c_proj(wide)
        self.given[:1] = self.model.lm_head(body.ln_f(x[-1:])).argmax(1)
        self.done += count

    def graph(self, count: int) -> torch.cuda.CUDAGraph:
        if count not in self.graphs:
            self.done.zero_()
            self.step(count)  # the libraries can't start during a capture
            with torch.cuda.graph(self.graphs.setdefault(count, torch.cuda.CUDAGraph())):
                self.step(count)
        return self.graphs[count]

    def tokens(self, given: list[int]) -> Iterator[int]:
        graph, later = self.graph(len(given)), self.graph(1)
        self.done.zero_()
        self.given[:len(given)] = torch.tensor(given)
        while True:
            graph.replay()
            graph = later
            yield int(self.given[0])


def main(folder: str, mode: str, count: str, *prompts: str) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if not Path(folder, "model.safetensors").exists():
        torch.manual_seed(0)
        # With the usual small weights, the output would be one token over and over.
        config = transformers.GPT2Config.from_pretrained(folder, initializer_range=0.06)
        transformers.GPT2LMHeadModel(config).save_pretrained(folder)
        Path(folder, "seeded").touch()
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(folder)
    model = transformers.GPT2LMHeadModel.from_pretrained(folder).float().eval()
    model.to("cpu" if mode == "cpu" else "cuda")
    torch.set_grad_enabled(False)
    generator = Graphs(model) if mode == "graph" else Eager(model)
    for prompt in prompts:
        start = time.perf_counter()
        given = tokenizer.encode(prompt)
        tokens: list[int] = []
        with torch.inference_mode():
            for token in generator.tokens(given):
                tokens.append(token)
                if len(tokens) == int(count) or token == model.config.eos_token_id:
                    break
        text = tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        print(json.dumps({"prompt_tokens": given, "tokens": tokens, "text": text,
                          "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
