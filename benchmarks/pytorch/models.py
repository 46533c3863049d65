"""The models that are timed, each with one job to do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import transformers as hf

type Job = Callable[[Any], torch.Tensor]


@dataclass
class Case:
    load: Callable[[], Any]
    job: Job
    #: Whether a run meets each length once, so that a warm cache of shapes would flatter it.
    grows: bool = False


def pretrained(kind: Any, name: str) -> Callable[[], Any]:
    return lambda: kind.from_pretrained(name, dtype=torch.float32)


def seeded() -> torch.Generator:
    return torch.Generator().manual_seed(0)


def on_signal(*shape: int) -> Job:
    signal = torch.randn(shape, generator=seeded())
    return lambda model: model(signal)[0]


def on_text(batch: int, length: int) -> Job:
    tokens = torch.randint(1000, 20000, (batch, length), generator=seeded())
    mask = torch.ones_like(tokens)
    mask[0, -3:] = 0
    return lambda model: model(tokens, mask)[0]


def generation(prompt_length: int, new_tokens: int) -> Job:
    prompt = torch.randint(1000, 20000, (1, prompt_length), generator=seeded())
    return lambda model: model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        min_new_tokens=new_tokens,
        max_new_tokens=new_tokens,
        do_sample=False,
        pad_token_id=0,
    )


def small_llama() -> Any:
    torch.manual_seed(0)
    sizes: dict[str, Any] = {
        "hidden_size": 512,
        "intermediate_size": 1408,
        "num_hidden_layers": 8,
        "num_attention_heads": 8,
        "num_key_value_heads": 2,
    }
    return hf.LlamaForCausalLM(hf.LlamaConfig(**sizes))


CASES = {
    "resnet-50": Case(
        pretrained(hf.ResNetForImageClassification, "microsoft/resnet-50"),
        on_signal(1, 3, 224, 224),
    ),
    "bert-base": Case(pretrained(hf.BertModel, "google-bert/bert-base-uncased"), on_text(1, 128)),
    "minilm": Case(
        pretrained(hf.BertModel, "sentence-transformers/all-MiniLM-L6-v2"), on_text(4, 32)
    ),
    "vit-base": Case(
        pretrained(hf.ViTForImageClassification, "google/vit-base-patch16-224"),
        on_signal(1, 3, 224, 224),
    ),
    "whisper-tiny": Case(
        lambda: pretrained(hf.WhisperModel, "openai/whisper-tiny")().encoder, on_signal(1, 80, 3000)
    ),
    "gpt2": Case(pretrained(hf.GPT2LMHeadModel, "openai-community/gpt2"), generation(16, 48), True),
    "llama": Case(small_llama, generation(16, 48), True),
}
