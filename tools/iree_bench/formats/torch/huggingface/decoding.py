"""transformers' own way to generate, for the reference and the peer."""

from typing import Any

import torch
from transformers import GenerationConfig


def generate(model: Any, prompt: Any, new_tokens: int, **options: Any) -> Any:
    """Greedy, and never stopped by an end-of-text token. `options` go to `generate`."""
    model.generation_config = GenerationConfig()
    with torch.inference_mode():
        return model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            do_sample=False,
            max_new_tokens=new_tokens,
            use_cache=True,
            **options,
        )


def logits_at_once(model: Any, tokens: Any, steps: int) -> Any:
    """Those after each of the last `steps` tokens, from one pass with no cache."""
    with torch.inference_mode():
        mask = torch.ones_like(tokens)
        return model(tokens, attention_mask=mask, use_cache=False).logits[0, -steps:].float()


def logits_by_step(model: Any, tokens: Any, steps: int) -> Any:
    """The same, from `generate`, which is made to choose these tokens."""

    def choose(so_far: Any, scores: Any) -> Any:
        chosen = tokens[0, min(so_far.shape[1], tokens.shape[1] - 1)]
        return torch.zeros_like(scores).index_fill(1, chosen, 1)

    prompt = tokens[:, : tokens.shape[1] - steps + 1]
    options = {"logits_processor": [choose], "output_logits": True, "return_dict_in_generate": True}
    return torch.cat(generate(model, prompt, steps, **options).logits).float()
