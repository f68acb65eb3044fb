"""Lays out frames, their trajectory tokens, a request and its answer in a model's own chat format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.narration.spatial.sight import Sight

TRAJECTORY_TOKENS = "<|traj_start|>", "<|traj_pad|>", "<|traj_end|>"
_SLOT = "\ue000"
"""Stands for the user's words in the template, so that they can be read apart from its special tokens."""


@dataclass(frozen=True, eq=False)
class Prompt:
    ids: list[int]
    sights: Sequence[Sight]
    trajectory: list[Floats]
    """The features for each <|traj_pad|>."""
    answer_length: int
    """How many of the last ids are the answer."""


def spread(count: int, most: int) -> list[int]:
    """Up to `most` of `count` frames, evenly spaced from the first to the last."""
    return [round(at) for at in np.linspace(0, count - 1, min(count, most))]


class Prompter:
    def __init__(self, processor: Any, context: int) -> None:
        self._processor, self._context, self.tokenizer = processor, context, processor.tokenizer
        self.tokenizer.add_tokens(list(TRAJECTORY_TOKENS), special_tokens=True)
        self.trajectory_ids: list[int] = self.tokenizer.convert_tokens_to_ids(list(TRAJECTORY_TOKENS))
        self._image_id = self.tokenizer.convert_tokens_to_ids(processor.image_token)
        asked = [_turn("user", [_text("?")])]
        answered = self._render([*asked, _turn("assistant", [_text(_SLOT)])], reply=False)
        self._lead, end = answered.removeprefix(self._render(asked, reply=True)).split(_SLOT)
        self.end_ids = self._marked(end.strip())
        """What closes the model's turn."""

    def prompt(
        self, sights: Sequence[Sight], features: Sequence[Floats | None], request: str, answer: str | None = None,
        *, spare: int = 0,
    ) -> Prompt:  # fmt: skip
        """Each picture is followed by its trajectory token, if it has one. `spare` tokens must fit after it all."""
        content: list[dict[str, str]] = []
        for row in features:
            content += [{"type": "image"}] + ([] if row is None else [_text("".join(TRAJECTORY_TOKENS))])
        before, after = self._render([_turn("user", [*content, _text(_SLOT)])], reply=True).split(_SLOT)
        pictures = iter(sights)
        ids: list[int] = []
        for token in self._marked(before):
            ids += next(pictures)["ids"].tolist() if token == self._image_id else [token]
        reply = [] if answer is None else self._plain(self._lead + answer) + self.end_ids
        ids += self._plain(request) + self._marked(after) + reply
        if len(ids) + spare > self._context:
            raise RoomreelError(
                f"{len(sights)} pictures and their text take {len(ids) + spare} tokens, and the model reads "
                f"{self._context}. Shorten the text, or train with fewer --frames or a smaller --side."
            )
        return Prompt(ids, sights, [row for row in features if row is not None], len(reply))

    def _render(self, turns: list[dict[str, Any]], *, reply: bool) -> str:
        return str(self._processor.apply_chat_template(turns, add_generation_prompt=reply))

    def _marked(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _plain(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))


def _text(words: str) -> dict[str, str]:
    return {"type": "text", "text": words}


def _turn(role: str, content: list[dict[str, str]]) -> dict[str, Any]:
    return {"role": role, "content": content}
