"""Any of transformers' image-text models, with LoRA on q and v and an adapter for trajectory tokens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import LogitsProcessorList, NoRepeatNGramLogitsProcessor

from roomreel.core.errors import RoomreelError
from roomreel.narration.spatial.prompts import Prompt, Prompter
from roomreel.narration.spatial.sight import Eye, vision_inputs
from roomreel.narration.spatial.trajectory import POSE_WIDTH, WIDTH

_LONGEST_REPEAT = 6
"""No run of this many tokens is written twice, which rules out loops."""


class TrajectoryAdapter(nn.Module):
    """The embeddings of the three trajectory tokens. One linear layer makes each <|traj_pad|> from its features."""

    centre: Tensor
    gain: Tensor

    def __init__(self, embeddings: Tensor) -> None:
        super().__init__()
        usual = embeddings.detach().mean(dim=0, dtype=torch.float32)
        self.start, self.end = nn.Parameter(usual.clone()), nn.Parameter(usual.clone())
        # It starts by saying nothing, so that short training adds no noise to the prompt.
        self.linear = nn.Linear(WIDTH, len(usual))
        self.linear.weight.data.zero_()
        self.linear.bias.data.copy_(usual)
        self.register_buffer("centre", torch.zeros(WIDTH))
        self.register_buffer("gain", torch.ones(WIDTH))

    def standardise(self, features: Tensor) -> None:
        """Scale inputs like `features` (N, WIDTH) so that Adam learns the pose as fast as the far wider bottleneck."""
        spread = features.std(dim=0)
        # Height is in metres like the other axes, though a corpus of flats hardly varies in it.
        spread[:3], spread[3:POSE_WIDTH] = spread[:3].mean().clamp(min=1), 0.5
        spread[POSE_WIDTH:] = spread[POSE_WIDTH:].sum().clamp(min=POSE_WIDTH) / POSE_WIDTH
        self.centre.copy_(features.mean(dim=0))
        self.gain.copy_(1 / spread)

    def forward(self, features: Tensor) -> Tensor:
        """From (N, WIDTH) to (N, 3, the model's width)."""
        tokens = self.linear((features - self.centre) * self.gain)
        return torch.stack([self.start.expand_as(tokens), tokens, self.end.expand_as(tokens)], dim=1)


class SpatialVlm(nn.Module):
    """Only the LoRA and the adapter learn."""

    def __init__(self, vlm: Any, processor: Any, side: int, rank: int) -> None:
        super().__init__()
        language = set(vlm.get_decoder().modules())
        targets = [n for n, m in vlm.named_modules() if m in language and n.endswith((".q_proj", ".v_proj"))]
        if not (targets and vlm._supports_mm_encoder_outputs() and processor.chat_template):
            raise RoomreelError(f"{vlm.name_or_path} cannot be made a narrator. Name a Qwen-VL or SmolVLM chat model.")
        self.eye = Eye(vlm, processor, side)
        self.prompter = Prompter(processor, vlm.config.get_text_config().max_position_embeddings)
        get_peft_model(vlm, LoraConfig(r=rank, lora_alpha=rank, lora_dropout=0.05, target_modules=targets))
        self.vlm = vlm
        self.adapter = TrajectoryAdapter(vlm.get_input_embeddings().weight).to(vlm.device)

    @property
    def lora(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if ".lora_" in name}

    def learnt(self, *, adapter: bool) -> dict[str, Tensor]:
        """What training changes, under the names of the state dict."""
        return {**self.lora, **(self.adapter.state_dict(prefix="adapter.") if adapter else {})}

    def forward(self, prompts: Sequence[Prompt]) -> Tensor:
        """(B,): the mean cross-entropy of each prompt's answer."""
        lengths = torch.tensor([prompt.answer_length for prompt in prompts], device=self.vlm.device)
        longest = int(lengths.max())
        with self.inputs(prompts) as inputs:
            logits = self.vlm(**inputs, logits_to_keep=longest + 1, use_cache=False).logits[:, :-1]
        losses = cross_entropy(
            logits.float().flatten(0, 1), inputs["input_ids"][:, -longest:].flatten(), reduction="none"
        )
        answered = torch.arange(longest, 0, -1, device=lengths.device) <= lengths[:, None]
        return (losses.view_as(answered) * answered).sum(dim=1) / lengths

    @torch.no_grad()
    def reply(self, prompt: Prompt, most_tokens: int) -> str:
        """The greedy answer."""
        asked, ban = len(prompt.ids), NoRepeatNGramLogitsProcessor(_LONGEST_REPEAT)
        # The ban leaves the request out, since an answer may well quote it.
        no_loops = LogitsProcessorList([lambda ids, scores: ban(ids[:, asked:], scores)])
        end = self.prompter.end_ids[0]
        with self.inputs([prompt]) as inputs:
            ids = self.vlm.generate(
                **inputs, max_new_tokens=most_tokens, do_sample=False, repetition_penalty=1.0,
                logits_processor=no_loops, eos_token_id=end, pad_token_id=end,
            )  # fmt: skip
        return str(self.prompter.tokenizer.decode(ids[0, asked:], skip_special_tokens=True)).strip()

    @contextmanager
    def inputs(self, prompts: Sequence[Prompt]) -> Iterator[dict[str, Any]]:
        """The model's arguments, padded on the left. Within the block, trajectory tokens embed through the adapter.

        The model is given ids and not embeddings, because M-RoPE takes its positions from the ids. Its tables are
        never resized, so it cannot write a trajectory token: it sees a filler's id in their place.
        """
        device, longest = self.vlm.device, max(len(prompt.ids) for prompt in prompts)
        ids = torch.tensor([[-1] * (longest - len(prompt.ids)) + prompt.ids for prompt in prompts], device=device)
        marked = torch.isin(ids, ids.new_tensor(self.prompter.trajectory_ids))
        features = np.array([row for prompt in prompts for row in prompt.trajectory], np.float32).reshape(-1, WIDTH)
        # With no poses this still runs, on nothing, so that every process of a run has a gradient to share.
        tokens = self.adapter(torch.from_numpy(features).to(device))

        def embed(module: nn.Module, given: object, embeddings: Tensor) -> Tensor:
            if embeddings.shape[:2] != ids.shape:  # A token that is being written.
                return embeddings
            return embeddings.masked_scatter(marked[..., None], tokens.to(embeddings.dtype))

        sights = [sight for prompt in prompts for sight in prompt.sights]
        with self.vlm.get_input_embeddings().register_forward_hook(embed):
            yield {
                "input_ids": ids.masked_fill(marked | (ids < 0), self.prompter.end_ids[0]),
                "attention_mask": (ids >= 0).long(),
                **vision_inputs(sights, ids == self.vlm.config.image_token_id),
            }
