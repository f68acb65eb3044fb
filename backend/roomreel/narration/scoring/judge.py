"""Has a language model say which of two texts is closer to the reference, for every pair of methods and every home."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import combinations

import numpy as np

from roomreel.core.arrays import Floats
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.narration.loading import load_writer
from roomreel.splats.device import Device

Judge = Callable[[str, str, str], float]
"""From a reference and two texts to the log-odds that the first is closer."""

_QUESTION = (
    "Here is the true description of a home, and two summaries of that home.\n\nTrue description:\n{}\n\n"
    "Summary A:\n{}\n\nSummary B:\n{}\n\n"
    "Going only by what the true description says, which summary is closer to it? Answer Summary A or Summary B."
)
_SLOT = "\ue000"


@dataclass(frozen=True, eq=False)
class Verdicts:
    wins: Floats
    """(methods, methods): how often the row was preferred to the column. A tie is half a win for each."""
    firsts: list[bool]
    """For each answer, whether it chose the text shown first."""


def load_judge(name: str, device: Device) -> Judge:
    """The verdict is read from the odds of the next token, so a judge cannot ramble or decline."""
    model, tokenizer = load_writer(name, device)
    if not tokenizer.chat_template:
        raise RoomreelError(f"{name} is not a chat model. Name an instruction-tuned one as the judge.")
    turns = [{"role": "user", "content": _SLOT}]
    chat = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    before, after = (tokenizer.encode(part, add_special_tokens=False) for part in f"{chat}Summary".split(_SLOT))
    first, second = (tokenizer.encode(f"Summary {letter}", add_special_tokens=False)[-1] for letter in "AB")
    context = model.config.get_text_config().max_position_embeddings

    def judge(reference: str, a: str, b: str) -> float:
        asked = tokenizer.encode(_QUESTION.format(reference, a, b), add_special_tokens=False, split_special_tokens=True)
        ids = import_module("torch").tensor([before + asked + after], device=model.device)
        if ids.shape[1] > context:
            raise RoomreelError(
                f"One home's texts take {ids.shape[1]} tokens, and {name} reads {context}. Name another judge."
            )
        logits = model(ids, logits_to_keep=1, use_cache=False).logits[0, -1].float()
        return float(logits[first] - logits[second])

    return judge


def compare(
    judge: Judge, references: Sequence[str], texts: Sequence[Sequence[str]], seed: int, once: bool, progress: Progress
) -> Verdicts:
    """`texts[method][home]`. Each pair is shown in shuffled order, and unless `once`, again the other way round.

    The shuffle puts each method first for half of the homes, so that a judge's lean to one place favours none.
    Asking both ways also takes that lean out of each verdict.
    """
    rng, cases = np.random.default_rng(seed), list[tuple[int, int, int]]()
    for pair in combinations(range(len(texts)), 2):
        sides = (rng.permutation(len(references)) + rng.integers(2)) % 2
        cases += [(home, pair[side], pair[1 - side]) for home, side in enumerate(sides)]
    verdicts = Verdicts(np.zeros((len(texts), len(texts))), [])
    for home, a, b in progress.track("Judging summaries", cases, len(cases)):
        shown = texts[a][home], texts[b][home]
        orders = [] if shown[0] == shown[1] else [shown] if once else [shown, shown[::-1]]
        odds = [judge(references[home], *order) for order in orders]
        verdicts.firsts.extend(answer > 0 for answer in odds)
        won = (1 + np.sign(sum(odds[:1]) - sum(odds[1:]))) / 2
        verdicts.wins[[a, b], [b, a]] += won, 1 - won
    return verdicts
