"""What may be said of a room on the strength of a photo: layout, materials, fixtures and light, and no clutter.

Wording is no more exact than a photo can show: "stone" and not granite, "wood" and not oak, "tiled" and not porcelain.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

from roomreel.narration.home import OUTDOORS, Kind


@dataclass(frozen=True, eq=False)
class Feature:
    """Something that a room has or lacks."""

    phrase: str
    """As the narration says it."""
    asked: str
    """As the models are asked about it."""
    kinds: frozenset[Kind]
    worth: int
    """To a listing: from 1 for what any such room has to 5 for a headline."""
    topic: str
    """A room gets one claim on each topic."""

    @property
    def bar(self) -> float:
        """What the two models' log-odds must add up to."""
        return next((bar for bar, asked in _BARS.items() if self.asked in asked), -0.5)


@dataclass(frozen=True, eq=False)
class Choice:
    """A question with one true answer, if its subject is in the photo at all."""

    question: str
    subject: str
    answers: dict[str, str]
    """By what the models answer, of which the first token counts: what the narration says, or nothing."""
    seen_as: str
    """A caption, around an answer."""
    kinds: frozenset[Kind]
    worth: int
    topic: str


def _kinds(*kinds: Kind) -> frozenset[Kind]:
    return frozenset(kinds)


def _features(kinds: frozenset[Kind], *rows: tuple[int, str, str, str]) -> Iterable[Feature]:
    return (Feature(phrase, asked or phrase, kinds, worth, topic) for worth, topic, phrase, asked in rows)


_BARS = {
    # Things that are everywhere, and that captions therefore seldom mention: SigLIP scores them low.
    -2.3: {
        "a mirror",
        "a pitched roof",
        "trees",
        "shrubs",
        "a sink",
        "a toilet",
        "a window",
        "a bedside lamp",
        "a large bed",
    },
    # Things that the models see too readily, or that matter most if wrong.
    0.5: {
        "a freestanding bathtub",
        "a view of the sea",
        "glass doors",
        "large windows",
        "two sinks",
        "a swimming pool",
    },
}
_INDOORS = frozenset[Kind](get_args(Kind)) - OUTDOORS
_LIVED_IN = _kinds("living", "dining", "study", "bedroom", "unknown")
_PASSAGES = _kinds("entrance", "hall", "stairs")
_KITCHEN, _BATHROOM, _FRONT = _kinds("kitchen"), _kinds("bathroom"), _kinds("front")

FEATURES: tuple[Feature, ...] = (
    *_features(
        _INDOORS,
        (3, "window", "natural light", "a window"),
        (4, "window", "large windows", ""),
        (4, "ceiling light", "a chandelier", ""),
        (3, "ceiling light", "pendant lighting", "a pendant light hanging from the ceiling"),
        (1, "ceiling light", "a ceiling light", ""),
        (3, "spots", "recessed lighting", "recessed ceiling lights"),
        (3, "wall light", "wall lights", "wall sconces"),
    ),
    *_features(
        _LIVED_IN | _PASSAGES | _KITCHEN,
        (4, "fan", "a ceiling fan", ""),
        (5, "ceiling", "exposed beams", "exposed ceiling beams"),
        (4, "ceiling", "a vaulted ceiling", "a sloped, vaulted ceiling"),
        (4, "doors", "glass doors", ""),
    ),
    *_features(
        _LIVED_IN | _PASSAGES,
        (5, "fireplace", "a fireplace", ""),
        (5, "view", "a sea view", "a view of the sea"),
        (4, "view", "a view of greenery", "a view of trees or a garden through a window"),
        (4, "walls", "exposed brickwork", "an exposed brick wall"),
        (4, "walls", "concrete walls", "bare concrete walls"),
        (2, "dressing", "curtains", ""),
        (2, "dressing", "window blinds", ""),
        (2, "shelves", "shelving", "bookshelves"),
        (1, "rug", "a rug", "an area rug"),
    ),
    *_features(_kinds("entrance", "hall", "living"), (3, "stairs", "a staircase", "")),
    *_features(_PASSAGES | _kinds("living"), (1, "plants", "indoor planting", "indoor plants")),
    *_features(
        _kinds("living", "unknown"),
        (2, "seating", "space for a sofa", "a sofa"),
        (1, "lamps", "a floor lamp", ""),
    ),
    *_features(_kinds("kitchen", "living"), (2, "table", "space for a dining table", "a dining table")),
    *_features(_kinds("dining"), (1, "table", "space for a dining table", "a dining table")),
    *_features(_kinds("study", "bedroom", "unknown"), (2, "desk", "space for a desk", "a desk")),
    *_features(
        _kinds("bedroom"),
        (2, "bed", "space for a large bed", "a large bed"),
        (1, "tables", "space for a bedside table", "a nightstand"),
        (2, "lamps", "bedside lighting", "a bedside lamp"),
        (3, "storage", "a wardrobe", ""),
        (1, "storage", "a dresser", ""),
        (2, "seating", "space for an armchair", "an armchair"),
    ),
    *_features(
        _KITCHEN,
        (5, "island", "an island", "a kitchen island"),
        (3, "seating", "counter seating", "bar stools"),
        (4, "appliances", "stainless steel appliances", ""),
        (1, "appliances", "an oven", ""),
        (3, "backsplash", "a tiled backsplash", ""),
        (2, "hood", "a range hood", ""),
        (1, "sink", "a sink", ""),
    ),
    *_features(
        _BATHROOM,
        (5, "bath", "a freestanding bathtub", ""),
        (4, "bath", "a bathtub", ""),
        (5, "shower", "a glass shower", "a glass shower enclosure"),
        (3, "shower", "a shower", ""),
        (5, "sink", "twin sinks", "two sinks"),
        (1, "sink", "a sink", ""),
        (3, "cabinets", "a vanity", "a vanity cabinet"),
        (2, "mirror", "a mirror", ""),
        (3, "walls", "wall tiling", "tiled walls"),
        (1, "toilet", "a toilet", ""),
    ),
    *_features(
        _kinds("laundry"),
        (3, "washer", "space for a washing machine", "a washing machine"),
        (3, "sink", "a sink", ""),
    ),
    *_features(
        _kinds("laundry", "closet", "garage"),
        (3, "shelves", "shelving", "shelves"),
        (3, "cabinets", "cabinets", ""),
    ),
    *_features(_kinds("closet"), (3, "rails", "hanging rails", "clothes rails")),
    *_features(
        OUTDOORS,
        (5, "view", "a sea view", "a view of the sea"),
        (4, "view", "a mountain backdrop", "mountains"),
        (3, "ground", "a lawn", "a green lawn"),
        (3, "ground", "desert landscaping", ""),
        (4, "trees", "palm trees", ""),
        (2, "trees", "trees", ""),
        (2, "shrubs", "shrubs", ""),
        (1, "fence", "a fence", ""),
        (3, "lights", "outdoor lighting", "outdoor lights glowing at dusk"),
        (2, "stone", "stonework", "stone walls"),
    ),
    *_features(OUTDOORS - _kinds("pool"), (5, "pool", "a swimming pool", "")),
    *_features(
        OUTDOORS - _FRONT,
        (3, "seating", "space for outdoor seating", "outdoor chairs"),
        (3, "paving", "paving", "a paved patio"),
        (4, "cover", "overhead cover", "a roof over the patio"),
        (3, "doors", "glass doors", ""),
    ),
    *_features(
        _FRONT,
        (4, "garage", "a garage", "a garage door"),
        (3, "driveway", "a driveway", ""),
        (4, "porch", "a covered porch", ""),
        (4, "balcony", "a balcony", ""),
        (3, "roof", "a tiled roof", "clay roof tiles"),
        (1, "roof", "a pitched roof", ""),
        (2, "ground", "a front garden", "a front yard with plants"),
        (2, "path", "a front path", "a path to the front door"),
        (3, "arch", "an arched entrance", ""),
    ),
)

_COLOURS = "blue", "green", "yellow", "orange", "pink", "purple"
_PAINTS = (
    {colour: f"{colour} walls" for colour in _COLOURS}
    | dict.fromkeys(("white", "beige", "gray", "tan", "cream"), "neutral walls")
    # These are as often one wall, or a piece of furniture.
    | dict.fromkeys(("red", "brown", "black"), "")
)

CHOICES: tuple[Choice, ...] = (
    Choice(
        "What type of flooring is in this room?",
        "the floor",
        {"wood": "wood flooring", "hardwood": "wood flooring", "tile": "tiled flooring", "carpet": "carpet"}
        | {"concrete": ""},
        "{} flooring",
        _INDOORS,
        3,
        "floor",
    ),
    Choice("What color are the walls?", "a wall", _PAINTS, "a room with {} walls", _INDOORS, 2, "walls"),
    Choice(
        "What color are the cabinets?",
        "a cabinet",
        {colour: f"{colour} cabinets" for colour in ("white", "blue", "green")}
        | {"gray": "grey cabinets", "black": "dark cabinets"}
        | dict.fromkeys(("brown wooden", "wooden"), "wood cabinets"),
        "{} cabinets",
        _KITCHEN | _BATHROOM,
        4,
        "cabinets",
    ),
    Choice(
        "What is the countertop made of?",
        "a countertop",
        {"granite": "stone countertops", "marble": "stone countertops", "wood": "wood countertops"}
        | {"plain white": "", "tile": ""},
        "a {} countertop",
        _KITCHEN | _BATHROOM,
        4,
        "countertops",
    ),
    Choice(
        "What are the outside walls of the house made of?",
        "a house",
        {"stucco": "a stucco finish", "brick": "brickwork", "wood": "wood cladding", "stone": "", "vinyl siding": ""},
        "a house with {} walls",
        _FRONT,
        3,
        "cladding",
    ),
    Choice("What color is the house?", "a house", _PAINTS | {"red": "red walls"}, "a {} house", _FRONT, 1, "walls"),
)
