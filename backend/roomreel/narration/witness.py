"""Asks an image-text model many short questions about one picture, and reads its confidence off the next token."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy.special import logit
from torch.nn.utils.rnn import pad_sequence

from roomreel.core.arrays import Floats, Pixels
from roomreel.narration.packing import pack_weights

Question = tuple[str, Sequence[str]]
"""Its text, and the words that may answer it."""
MOST_ODDS = float(logit(0.995))
"""Small models are no more often right for being surer than this."""
_MARK = "<question>"


def yes_or_no(question: str) -> Question:
    return f"{question} Answer yes or no.", ["yes"]


def log_odds(answer: Floats) -> float:
    """Of yes."""
    return float(np.clip(logit(min(answer[0], 1)), -MOST_ODDS, MOST_ODDS))


class Witness:
    def __init__(self, model: Any, processor: Any) -> None:
        pack_weights(model)
        self._model, self._processor = model, processor
        message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _MARK}]}
        prompt = processor.apply_chat_template([message], add_generation_prompt=True, tokenize=False)
        self._before, self._after = prompt.split(_MARK)
        if hasattr(processor.image_processor, "do_image_splitting"):
            processor.image_processor.do_image_splitting = False  # Tiles cost 13 times as much.

    def confirm(self, picture: Pixels, questions: Sequence[str]) -> Floats:
        """The log-odds of yes to each question."""
        return np.array([log_odds(answer) for answer in self.answer(picture, list(map(yes_or_no, questions)))])

    @torch.inference_mode()
    def answer(self, picture: Pixels, questions: Sequence[Question]) -> list[Floats]:
        """For each question, the probability of each of its answers. The picture is read once for them all."""
        model, encode = self._model, self._encode
        inputs = self._processor(text=[self._before], images=[Image.fromarray(picture)], return_tensors="pt")
        cache = model(**inputs.to(model.device, model.dtype), use_cache=True, logits_to_keep=1).cache
        cache.batch_repeat_interleave(len(questions))
        rows = [torch.tensor(encode(text + self._after)) for text, _ in questions]
        # Padding follows each question's last token, which therefore never attends to it.
        tokens = pad_sequence(rows, batch_first=True).to(model.device)
        states = model.base_model(input_ids=tokens, cache=cache).last_hidden_state
        last = states[torch.arange(len(rows)), [len(row) - 1 for row in rows]]
        chances = model.get_output_embeddings()(last).float().softmax(dim=1).cpu().numpy()
        return [
            np.array([row[self._openings(word)].sum() for word in words])
            for row, (_, words) in zip(chances, questions, strict=True)
        ]

    def _encode(self, text: str) -> list[int]:
        return list(self._processor.tokenizer.encode(text, add_special_tokens=False))

    def _openings(self, word: str) -> list[int]:
        """The tokens with which an answer of `word` may start."""
        return sorted({self._encode(space + form)[0] for space in ("", " ") for form in (word, word.capitalize())})
