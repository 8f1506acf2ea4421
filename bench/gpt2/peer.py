# SPDX-License-Identifier: MIT
"""Usage: peer.py MODEL DEVICE TOKENS PROMPT...   Prints what `het-gpt2 --json` does, by PyTorch.

A folder that has only the configuration and the tokenizer is first given seeded weights.
"""
import json
import sys
import time
from pathlib import Path

import torch
import transformers


def main(folder: str, device: str, count: str, *prompts: str) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if not Path(folder, "model.safetensors").exists():
        torch.manual_seed(0)
        # With the usual small weights, the output would be one token over and over.
        config = transformers.GPT2Config.from_pretrained(folder, initializer_range=0.06)
        transformers.GPT2LMHeadModel(config).save_pretrained(folder)
        Path(folder, "seeded").touch()
    tokenizer = transformers.GPT2Tokenizer.from_pretrained(folder)
    model = transformers.GPT2LMHeadModel.from_pretrained(folder).float().eval().to(device)
    for prompt in prompts:
        start = time.perf_counter()
        given = tokenizer.encode(prompt)
        tokens: list[int] = []
        cache = None
        # A bare loop, since generate() is slower.
        with torch.inference_mode():
            while len(tokens) < int(count) and tokens[-1:] != [model.config.eos_token_id]:
                step = model(torch.tensor([tokens[-1:] or given], device=device),
                             past_key_values=cache, use_cache=True, logits_to_keep=1)
                cache = step.past_key_values
                tokens.append(int(step.logits[0, -1].argmax()))
        text = tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        print(json.dumps({"prompt_tokens": given, "tokens": tokens, "text": text,
                          "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
