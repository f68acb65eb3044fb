"""A language model writes notes up as a sentence, in a search that lets it say nothing but the notes.

It chooses the order, the verb and the links. Each fact enters whole and once, so "wood flooring" and "white cabinets"
can never become "wood cabinets".
"""

import copy
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import torch

from roomreel.narration.grammar import followers
from roomreel.narration.packing import pack_weights
from roomreel.narration.wording import Notes

_BEAMS, _MOST_TOKENS = 5, 80
_TASK = (
    "You write the voice-over of a home's video tour. Turn the notes into one short, natural sentence. "
    "Use every note, word for word, and add no facts."
)
_EXAMPLES = {
    "the porch; a skylight; slate flooring; a bench": "The porch pairs a skylight with slate flooring and a bench.",
    "downstairs; the den; a wet bar; dimmers": "Downstairs, the den offers a wet bar and dimmers.",
    "a stove; shutters": "A stove and shutters complete the picture.",
    "the parlour; bay windows; coving; parquet": "Bay windows, coving and parquet set the tone in the parlour.",
    "to the right; the shed; a workbench; power": "To the right is the shed, with a workbench and power.",
    "a radiator": "There is a radiator, too.",
    "the spa; a sauna; cedar walls; a hot tub": "In the spa, you'll find a sauna and cedar walls, plus a hot tub.",
    "cornices; a hatch": "It also has cornices and a hatch.",
}


@dataclass(frozen=True)
class _Draft:
    """A sentence so far, in whole phrases, and what is left of the tokens of the last."""

    words: tuple[str, ...] = ()
    pending: tuple[int, ...] = ()


class Writer:
    @torch.inference_mode()
    def __init__(self, model: Any, tokenizer: Any) -> None:
        pack_weights(model)
        self._model, self._tokenizer = model, tokenizer
        self._tokens = cache(lambda text: tuple(tokenizer.encode(text, add_special_tokens=False)))
        self._chat = [{"role": "system", "content": _TASK}]
        for notes, sentence in _EXAMPLES.items():
            self._chat += [{"role": "user", "content": notes}, {"role": "assistant", "content": sentence}]
        # What two prompts begin with is read once for all.
        first, second = (self._prompt(Notes((word,))) for word in ("x", "y"))
        self._known = next(index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b) - 3
        self._cache = model.base_model(self._tensor([first[: self._known]]), use_cache=True).cache

    @torch.inference_mode()
    def write(self, notes: Notes, avoid: Collection[str] = (), not_first: Collection[str] = ()) -> list[str]:
        """Sentences, the likeliest first, with none of the verbs and links in `avoid`."""
        memory = copy.deepcopy(self._cache)
        tokens = self._tensor([self._prompt(notes)[self._known :]])
        beams: list[tuple[float, list[_Draft]]] = [(0.0, [_Draft()])]
        finished: list[tuple[float, str]] = []
        for _ in range(_MOST_TOKENS):
            chances = self._model(tokens, cache=memory, logits_to_keep=1).logits[:, -1].float().log_softmax(1).cpu()
            steps = []
            for row, (score, drafts) in enumerate(beams):
                following: dict[int, list[_Draft]] = {}
                for draft in drafts:
                    for one in [draft] if draft.pending else self._continuations(draft, notes, avoid, not_first):
                        following.setdefault(one.pending[0], []).append(replace(one, pending=one.pending[1:]))
                steps += [(score + chances[row, token].item(), row, token, own) for token, own in following.items()]
            steps.sort(key=lambda step: -step[0] - max(_credit(draft, notes) for draft in step[3]))
            finished += [(score, _joined(own[0].words)) for score, _, _, own in steps if own[0].words[-1] == "."]
            steps = [step for step in steps if step[3][0].words[-1] != "."][:_BEAMS]
            if not steps or (finished and max(step[0] for step in steps) < max(finished)[0] - 2):
                break
            memory.reorder_cache(self._tensor([row for _, row, _, _ in steps]))
            tokens = self._tensor([[token] for _, _, token, _ in steps])
            beams = [(score, own) for score, _, _, own in steps]
        return [sentence.replace(", and ", " and ") for _, sentence in sorted(finished, reverse=True)]

    def _continuations(
        self, draft: _Draft, notes: Notes, avoid: Collection[str], not_first: Collection[str]
    ) -> Iterator[_Draft]:
        words = draft.words
        for option in followers(words, notes):
            if option not in avoid and (words or option not in not_first):
                yield _Draft((*words, option), self._tokens(_joined((*words, option))[len(_joined(words)) :]))

    def _prompt(self, notes: Notes) -> tuple[int, ...]:
        chat = [*self._chat, {"role": "user", "content": "; ".join(notes.phrases)}]
        return self._tokens(self._tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False))

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, device=self._model.device)


def _credit(draft: _Draft, notes: Notes) -> float:
    """Drafts of one length compete, and one that has said a fact would lose to one that only stalls."""
    return 1.5 * sum(word in notes.phrases for word in draft.words)


def _joined(words: tuple[str, ...]) -> str:
    text = "".join(word if word in (",", ".") else f" {word}" for word in words).lstrip()
    return text[:1].upper() + text[1:]
