"""Tiny models of real architectures, with seeded weights, saved as the hub has them."""

import iree_bench.formats.torch  # noqa: F401 (It makes timm importable.)

# isort: split
import timm
import torch
import transformers as hf
from timm.models._hub import save_for_hf

LAYERS = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}
TEXT = LAYERS | {"vocab_size": 100}
NO_TOKENS = {"bos_token_id": None, "eos_token_id": None, "pad_token_id": None}
SPEECH = {
    "d_model": 24,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "max_source_positions": 16,
    "vocab_size": 100,
}
MODELS = {
    "bert": lambda: hf.BertForMaskedLM(hf.BertConfig(**TEXT)),
    "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(**TEXT, **NO_TOKENS)),
    "gpt_neo": lambda: hf.GPTNeoForCausalLM(
        hf.GPTNeoConfig(**TEXT, **NO_TOKENS, attention_types=[[["local"], 2]], window_size=8)
    ),
    "hubert": lambda: hf.HubertModel(hf.HubertConfig(**LAYERS, conv_dim=[8] * 7)),
    "llama": lambda: hf.LlamaForCausalLM(
        hf.LlamaConfig(**TEXT, num_key_value_heads=2, tie_word_embeddings=True)
    ),
    "mamba": lambda: hf.MambaForCausalLM(hf.MambaConfig(**TEXT)),
    "vit": lambda: hf.ViTForImageClassification(hf.ViTConfig(**LAYERS, image_size=32)),
    "whisper": lambda: hf.WhisperForConditionalGeneration(hf.WhisperConfig(**SPEECH, **NO_TOKENS)),
}


def saved(folder, name, **options):
    torch.manual_seed(0)
    if name == "timm":
        (folder / name).mkdir()
        save_for_hf(timm.create_model("test_resnet"), folder / name, safe_serialization=True)
    else:
        MODELS[name]().save_pretrained(folder / name, **options)
    return folder / name
