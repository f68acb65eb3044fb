"""The narration's models on CUDA, as tiny instances of their real classes."""

import numpy as np
import pytest
import torch
import transformers
from narrator_support import bend, pictures, save_tiny_qwen

from roomreel.narration.likeness import Likeness
from roomreel.narration.loading import load_vlm, load_writer
from roomreel.narration.spatial.narrator import Narrator
from roomreel.narration.spatial.recipe import Recipe
from roomreel.narration.spatial.training import Example, train
from roomreel.narration.witness import Witness
from roomreel.narration.wording import Notes
from roomreel.narration.writer import Writer

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
SMALL = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture(params=["Qwen2VL", "Qwen3VL"])
def base(request, tmp_path):
    return str(save_tiny_qwen(tmp_path, request.param))


@pytest.fixture
def tokenizer(tmp_path_factory):
    return transformers.AutoTokenizer.from_pretrained(save_tiny_qwen(tmp_path_factory.mktemp("qwen")))


def test_a_witness_answers_as_on_the_cpu(base):
    questions = [("Is it?", ["yes"]), ("Is there a rather long question here?", ["no"])]
    here, there = (Witness(*load_vlm(base, device)).answer(pictures(1)[0], questions) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(there, here, rtol=0.05)


def test_pictures_fit_captions_as_on_the_cpu(tokenizer, tmp_path):
    config = transformers.SiglipConfig(text_config={**SMALL, "vocab_size": len(tokenizer)}, vision_config=SMALL)
    transformers.SiglipModel(config).save_pretrained(tmp_path)
    transformers.SiglipProcessor(transformers.SiglipImageProcessorPil(), tokenizer).save_pretrained(tmp_path)
    models = [Likeness(str(tmp_path), device) for device in ("cpu", "cuda")]
    here, there = (model.fit(model.embed(pictures(3)), ["a hall", "a red door"]) for model in models)
    np.testing.assert_allclose(there, here, atol=0.03)


def test_a_writer_says_each_note(tokenizer, tmp_path):
    config = transformers.Qwen3Config(**SMALL, num_key_value_heads=1, vocab_size=len(tokenizer))
    transformers.Qwen3ForCausalLM(config).save_pretrained(tmp_path)
    tokenizer.chat_template = "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}\n{% endfor %}"
    tokenizer.save_pretrained(tmp_path)
    sentences = Writer(*load_writer(str(tmp_path), "cuda")).write(Notes(("a tub", "tiles")))
    assert sentences
    assert all("a tub" in sentence.lower() and "tiles" in sentence.lower() for sentence in sentences)


def test_a_trained_narrator_tells_the_turn_on_either_device(base, tmp_path):
    turns = [Example("turn", pictures(2), bend(2, turn), "LR"[turn < 0], "Way?") for turn in (-1.5, -1, 1, 1.5)]
    recipe = Recipe(base=base, side=64, rank=8, epochs=(20, 60), rates=(1e-2, 1e-2, 5e-3))
    train(turns, tmp_path / "made", recipe, "cuda")
    for narrator in (Narrator.load(tmp_path / "made", device) for device in ("cuda", "cpu")):
        assert [narrator.write(pictures(2), bend(2, turn), "Way?", most_tokens=1) for turn in (-1.2, 1.2)] == ["R", "L"]
