"""Tiny instances of the real Qwen-VL classes with random weights, and walks and videos to show them."""

import json

import av
import numpy as np
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from roomreel.core.poses import poses_from
from roomreel.paths.angles import aimed

_SPECIAL = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
_TEMPLATE = (
    "{% for turn in messages %}<|im_start|>{{ turn.role + '\\n' }}{% for part in turn.content %}"
    "{{ '<|vision_start|><|image_pad|><|vision_end|>' if part.type == 'image' else part.text }}{% endfor %}"
    "{{ '<|im_end|>\\n' }}{% endfor %}{{ '<|im_start|>assistant\\n' if add_generation_prompt else '' }}"
)


def save_tiny_qwen(folder, family="Qwen2VL"):
    """Laid out as on the hub. Its tokens are single bytes."""
    letters = [*sorted(ByteLevel.alphabet()), "<|endoftext|>"]
    tokenizer = transformers.Qwen2Tokenizer(vocab={letter: n for n, letter in enumerate(letters)}, merges=[])
    tokenizer.add_tokens(_SPECIAL, special_tokens=True)
    _, end, vision_start, vision_end, image, video = tokenizer.convert_tokens_to_ids(_SPECIAL)
    text = {
        "vocab_size": len(tokenizer), "hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2,
        "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "max_position_embeddings": 2048,
        "rope_parameters": {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]},
        "bos_token_id": None, "eos_token_id": end, "initializer_range": 0.2,
    }  # fmt: skip
    vision = {"depth": 2, "num_heads": 2, "patch_size": 16} | {
        "Qwen2VL": {"embed_dim": 16, "hidden_size": 64},
        "Qwen3VL": {"hidden_size": 16, "intermediate_size": 16, "out_hidden_size": 64, "deepstack_visual_indexes": [0]},
    }[family]
    config = getattr(transformers, f"{family}Config")(
        text_config=text, vision_config=vision, image_token_id=image, video_token_id=video,
        vision_start_token_id=vision_start, vision_end_token_id=vision_end,
    )  # fmt: skip
    torch.manual_seed(0)
    getattr(transformers, f"{family}ForConditionalGeneration")(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    (folder / "chat_template.jinja").write_text(_TEMPLATE)
    pictures = {"image_processor_type": "Qwen2VLImageProcessor", "processor_class": f"{family}Processor"}
    sizes = {"patch_size": 16, "size": {"shortest_edge": 32 * 32, "longest_edge": 512 * 512}}
    (folder / "preprocessor_config.json").write_text(json.dumps(pictures | sizes))
    return folder


def pictures(count, seed=0):
    return list(np.random.default_rng(seed).integers(0, 256, (count, 64, 64, 3), np.uint8))


def bend(count, turn):
    """Poses a metre apart along an arc that turns left by `turn` radians in all."""
    heading = np.linspace(0, turn, count)
    places = np.column_stack([np.cos(heading).cumsum(), np.sin(heading).cumsum(), np.full(count, 1.5)])
    return list(poses_from(places, aimed(heading, np.zeros(count))))


def write_video(file, seconds, sound=None, rate=22_050):
    """It brightens from black to white. `sound` is mono, in floats."""
    with av.open(str(file), "w") as container:
        stream = container.add_stream("libx264", rate=4, width=64, height=64)
        track = None if sound is None else container.add_stream("aac", rate=rate, layout="mono")
        for grey in np.linspace(0, 255, round(4 * seconds)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((64, 64, 3), grey, np.uint8))))
        container.mux(stream.encode())
        if track:
            frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "flt", "mono")
            frame.rate = rate
            container.mux([*track.encode(frame), *track.encode()])
