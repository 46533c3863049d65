from functools import partial

import pytest
import torch
import transformers as hf
from comparing import assert_close

import tenon.torch
from tenon.torch.specialization import Specializer

SMALL = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
}


def text(batch, length):
    mask = torch.ones(batch, length, dtype=torch.long)
    mask[0, -2:] = 0
    return torch.randint(99, (batch, length)), mask


def whisper():
    sizes = {"encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 48}
    config = hf.WhisperConfig(d_model=32, num_mel_bins=8, max_source_positions=10, **sizes)
    return hf.models.whisper.modeling_whisper.WhisperEncoder(config)


ENCODERS = {
    "bert": (lambda: hf.BertModel(hf.BertConfig(vocab_size=99, **SMALL)), text),
    "resnet": (
        lambda: hf.ResNetModel(
            hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 2])
        ),
        lambda batch, size: [torch.randn(batch, 3, 5 * size, 32)],
    ),
    "vit": (
        lambda: hf.ViTModel(hf.ViTConfig(image_size=16, patch_size=4, **SMALL)),
        lambda batch, _: [torch.randn(batch, 3, 16, 16)],
    ),
    "whisper": (whisper, lambda batch, _: [torch.randn(batch, 8, 20)]),
}

TOKENS = {"vocab_size": 99, "bos_token_id": None, "eos_token_id": None, "initializer_range": 0.3}
DECODERS = {
    "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=32, n_layer=2, n_head=4, **TOKENS)),
    "llama": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(num_key_value_heads=2, **SMALL, **TOKENS)),
}


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("name", ENCODERS)
@torch.no_grad()
def test_an_encoder_is_one_partition(name, freeze):
    make, inputs_for = ENCODERS[name]
    model = make().eval()
    compiled = torch.compile(model, backend="tenon", options={"freeze": freeze})
    for batch, size in [(2, 7), (3, 9), (4, 11)]:
        inputs = inputs_for(batch, size)
        with tenon.torch.record() as statistics:
            actual = compiled(*inputs)
        assert_close(actual.to_tuple(), model(*inputs).to_tuple())
        assert not statistics.left_to_pytorch
        assert statistics.executions == 1


@pytest.mark.parametrize(("freeze", "cache"), [(False, None), (True, None), (True, "static")])
@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_gives_eager_modes_tokens(name, freeze, cache):
    model, tokens = DECODERS[name]().eval(), 12
    prompt = torch.randint(99, (1, 5))

    def generate():
        return model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=tokens,
            do_sample=False,
            cache_implementation=cache,
            output_logits=True,
            return_dict_in_generate=True,
        )

    expected = generate()
    model.compile(backend="tenon", options={"freeze": freeze})
    with tenon.torch.record() as statistics:
        actual = generate()
    assert actual.sequences.tolist() == expected.sequences.tolist()
    assert_close(actual.logits, expected.logits)
    assert statistics.kernels["attention"] == 2 * tokens
    assert cache or not statistics.left_to_pytorch


@pytest.mark.parametrize("name", DECODERS)
def test_a_new_length_compiles_the_mask_and_one_layers_attention(name, monkeypatch):
    model, prompt = DECODERS[name]().eval(), torch.randint(99, (1, 5))
    model.compile(backend="tenon", options={"freeze": True})
    generate = partial(model.generate, prompt, attention_mask=torch.ones_like(prompt))
    for _ in range(2):  # At first, some lengths go to graphs that have no symbols.
        generate(max_new_tokens=5)
    compiled, compile_code = [], Specializer._compile

    def watched(*arguments):
        code = compile_code(*arguments)
        compiled.append({kernel.op for kernel in code.compiled.kernels})
        return code

    monkeypatch.setattr(Specializer, "_compile", watched)
    generate(max_new_tokens=6)
    assert ["attention" in ops for ops in compiled] == [False, True]
    assert not any("matmul" in ops for ops in compiled)
