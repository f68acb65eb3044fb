"""`narration/claims.json`: what two models agree that each room's best views show."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field, JsonValue, TypeAdapter
from scipy.special import softmax

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.files import bytes_hash
from roomreel.core.images import fit_within, read_image, resize
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.core.project import Project, Versioned
from roomreel.narration.catalogue import CHOICES, FEATURES, Choice, Feature
from roomreel.narration.home import Kind, NarrationFiles, Room
from roomreel.narration.models import Models
from roomreel.narration.steps import remembered, run_with_models

VIEWS, MOST_CLAIMS = 3, 6
_ENOUGH = 3
_STRETCH, _MOST_FURTHER = 6, 9
"""A room in which the film stays long gets a further view for each so many photos, up to so many."""
_PHOTO_SIZE = 768
_DOUBT = 1.0
"""The log-odds by which a sighting may miss its bar, and still count along with a second."""
_SURE, _AGREES = 0.65, 0.35
"""The probabilities that the image-text model and SigLIP must give to the answer to a choice."""
_IN_SIGHT, _MOST_TRUST = -5.0, 3.0
"""What the log-odds that a choice's subject is in view must add up to, and the most that the first model's count."""


class Claim(BaseModel, extra="forbid", str_strip_whitespace=True):
    phrase: str = Field(min_length=1, max_length=80)
    topic: str = ""
    photos: list[str] = []
    """Those in which it was seen."""


class Claims(Versioned, extra="forbid"):
    rooms: dict[str, list[Claim]]
    """By id, with what is most worth saying first."""


@dataclass(frozen=True)
class Sighting:
    phrase: str
    topic: str
    worth: int
    margin: float
    """By how much the evidence in one photo clears its bar, in log-odds. Below 0 it needs a second photo."""


_SIGHTINGS = TypeAdapter(list[Sighting])


def find_claims(
    project: Project,
    rooms: Sequence[Room],
    photos: Mapping[str, Path],
    long_stays: Collection[str],
    models: Models,
    progress: Progress,
) -> tuple[Claims, ModelUnavailable | None]:
    views = {
        room.id: room.photos[:VIEWS] + (further_views(room, list(photos)) if room.id in long_stays else [])
        for room in rooms
    }

    def make(models: Models | None) -> Claims:
        if not models:
            return Claims(rooms={})

        def sight(kind: Kind, share: float, picture: Pixels) -> list[Sighting]:
            progress.update("Looking at the rooms", share)
            question = [models.identity("room", "vision"), kind, picture.shape, bytes_hash(picture.tobytes())]
            return remembered(project, _SIGHTINGS, question, lambda: list(_sight(picture, kind, models)))

        found = {}
        for done, room in enumerate(progress.track("Looking at the rooms", rooms, len(rooms))):
            pictures = {name: read_image(photos[name]) for name in views[room.id]}
            found[room.id] = claims_of(pictures, partial(sight, room.kind, done / len(rooms)))
        return Claims(rooms=found)

    settings: dict[str, JsonValue] = {room.id: [room.kind, *views[room.id]] for room in rooms}
    file, inputs = NarrationFiles.of(project).claims, [photos[name] for names in views.values() for name in names]
    return run_with_models(
        project, "claims", file, Claims, make, models, ["room", "vision"], {"rooms": settings}, inputs, progress,
        partial(corrected_claims, rooms),
    )  # fmt: skip


def corrected_claims(rooms: Sequence[Room], base: Claims, theirs: Claims, fresh: Claims) -> Claims:
    """What the user deleted stays out. What they wrote stays in, unless all the photos that it rests on are gone."""
    result = dict(fresh.rooms)
    for key in dict.fromkeys([*base.rooms, *theirs.rooms]):
        before, own = base.rooms.get(key, []), theirs.rooms.get(key, [])
        # A room's id changes when the home gets a second of its kind.
        photos = {photo for claim in before for photo in claim.photos}
        heirs = [room for room in rooms if room.id == key or not photos.isdisjoint(room.photos)]
        for room in heirs if own != before else ():
            seen, known = {claim.phrase: claim for claim in result.get(room.id, ())}, {one.phrase for one in before}
            result[room.id] = []
            for claim in own:
                if claim.phrase in seen:
                    result[room.id].append(seen.pop(claim.phrase))
                elif claim.phrase not in known and (not claim.photos or set(claim.photos) & set(room.photos)):
                    result[room.id].append(claim)
            result[room.id] += [claim for phrase, claim in seen.items() if phrase not in known]
    return Claims(rooms=result)


def further_views(room: Room, in_order: Sequence[str]) -> list[str]:
    """The best photo of each stretch of the room that has none of its first views. `in_order` is as they were taken."""
    rank = {photo: place for place, photo in enumerate(room.photos)}
    ranks = [rank[photo] for photo in in_order if photo in rank]
    stretches = np.array_split(ranks, np.clip(len(ranks) // _STRETCH, 1, VIEWS + _MOST_FURTHER))
    return [room.photos[own.min()] for own in stretches if own.min() >= VIEWS][:_MOST_FURTHER]


def claims_of(pictures: Mapping[str, Pixels], sight: Callable[[Pixels], list[Sighting]]) -> list[Claim]:
    """If a room's best pictures give too few, each half of the first is looked at too, as a closer view."""

    def look(some: Sequence[tuple[str, Pixels]]) -> list[tuple[str, list[Sighting]]]:
        return [(name, sight(picture)) for name, picture in some]

    def besides(claims: list[Claim], more: Sequence[Claim]) -> list[Claim]:
        return claims + [claim for claim in more if claim.topic not in {old.topic for old in claims}]

    best, further = list(pictures.items())[:VIEWS], list(pictures.items())[VIEWS:]
    claims = confirmed(views := look(best))
    if further:
        views += look(further)
        claims = besides(claims, confirmed(views, caution=float(np.log(len(views) / VIEWS))))
    elif len(claims) < _ENOUGH:
        name, picture = best[0]
        width = round(0.62 * picture.shape[1])
        views += look([(name, picture[:, :width]), (name, picture[:, -width:])])
        claims = besides(claims, confirmed(views))
    return claims[: MOST_CLAIMS + len(further)]


def confirmed(sightings: Sequence[tuple[str, Sequence[Sighting]]], caution: float = 0) -> list[Claim]:
    """From the photo and the sightings of each view, what one view shows beyond doubt or two show nearly so.

    `caution` raises the bar for two, in log-odds.
    """
    seen: dict[str, list[tuple[Sighting, str]]] = defaultdict(list)
    for photo, own in sightings:
        for sighting in own:
            seen[sighting.phrase].append((sighting, photo))
    kept = []
    for found in seen.values():
        margins = sorted((sighting.margin for sighting, _ in found), reverse=True)
        # Each further view is a further chance to be wrong.
        margin = max([margins[0] - np.log(len(sightings)), *(second + _DOUBT - caution for second in margins[1:2])])
        if margin > 0:
            first, photos = found[0][0], sorted({photo for sighting, photo in found if sighting.margin > -_DOUBT})
            kept.append(
                (first.worth + min(margin, 3) / 3.1, Claim(phrase=first.phrase, topic=first.topic, photos=photos))
            )
    by_topic: dict[str, Claim] = {}
    for rank, claim in sorted(kept, key=lambda pair: -pair[0]):
        if rank >= 2 or len(by_topic) < _ENOUGH:  # What any such room has is said only for want of better.
            by_topic.setdefault(claim.topic, claim)
    return list(by_topic.values())


def _sight(picture: Pixels, kind: Kind, models: Models) -> Iterator[Sighting]:
    """What the image-text model says of a photo, weighed with how well SigLIP finds it in some part of it."""
    from roomreel.narration.witness import MOST_ODDS, log_odds, yes_or_no

    picture = resize(picture, fit_within((picture.shape[1], picture.shape[0]), _PHOTO_SIZE))
    features = [one for one in FEATURES if kind in one.kinds]
    choices = [one for one in CHOICES if kind in one.kinds]
    parts = (likeness := models.likeness).embed(_parts(picture))
    fits = dict(zip(things := _things(features, choices), likeness.fit(parts, things).T, strict=True))
    # No answer could make up for so poor a fit, so about half of the questions need not be asked.
    features = [one for one in features if MOST_ODDS + fits[one.asked].max() - one.bar > -_DOUBT]
    choices = [one for one in choices if _MOST_TRUST + fits[one.subject].max() > _IN_SIGHT]
    if not (things := _things(features, choices)):
        return
    questions = [yes_or_no(f"{_be(thing)} there {thing} in this picture?") for thing in things]
    questions += [(f"{choice.question} Answer briefly.", list(choice.answers)) for choice in choices]
    answers = models.witness.answer(picture, questions)
    said = {thing: odds for thing, answer in zip(things, answers, strict=False) if (odds := log_odds(answer)) > 0}
    for one in (one for one in features if one.asked in said):
        yield Sighting(one.phrase, one.topic, one.worth, float(said[one.asked] + fits[one.asked].max() - one.bar))
    for choice, answer in zip(choices, answers[len(things) :], strict=True):
        if choice.subject in said and min(said[choice.subject], _MOST_TRUST) + fits[choice.subject].max() > _IN_SIGHT:
            captions = [choice.seen_as.format(word) for word in choice.answers]
            where = softmax(fits[choice.subject])
            yield from _chosen(choice, answer, where @ softmax(likeness.fit(parts, captions), axis=1))


def _things(features: Sequence[Feature], choices: Sequence[Choice]) -> list[str]:
    return list(dict.fromkeys([*(one.asked for one in features), *(one.subject for one in choices)]))


def _chosen(choice: Choice, said: Floats, seen: Floats) -> Iterator[Sighting]:
    phrases = np.array(list(choice.answers.values()))
    for phrase in filter(None, dict.fromkeys(phrases.tolist())):
        sure, agrees = said[phrases == phrase].sum(), seen[phrases == phrase].sum()
        if sure > _SURE:
            yield Sighting(phrase, choice.topic, choice.worth, float(8 * (agrees - _AGREES)))


def _be(thing: str) -> str:
    return "Are" if thing.endswith("s") and thing.split()[0] not in ("a", "an", "the") else "Is"


def _parts(picture: Pixels) -> list[Pixels]:
    """The whole, and six overlapping pieces, in which a fixture is large enough for SigLIP."""
    height, width = picture.shape[:2]
    corners = product((0, round(0.42 * height)), (0, round(0.275 * width), round(0.55 * width)))
    return [picture, *(picture[y : y + round(0.58 * height), x : x + round(0.45 * width)] for y, x in corners)]
