"""Model a whole home: look up each piece's model and draw it in its place."""

from collections.abc import Callable
from zlib import crc32

import numpy as np

from sample_home.home import Home
from sample_home.models import cabinets, decor, fittings, upholstery
from sample_home.models.building import model_building
from sample_home.models.garden import model_garden
from sample_home.models.shapes import Sketch
from sample_home.placement import Piece

MODELS: dict[str, Callable[[Sketch, float, float, float], None]] = {
    "armchair": upholstery.armchair,
    "bath": fittings.bath,
    "bed": upholstery.bed,
    "bench": upholstery.bench,
    "bookcase": cabinets.bookcase,
    "chair": upholstery.chair,
    "coat rail": decor.coat_rail,
    "coffee table": cabinets.coffee_table,
    "curtain": upholstery.curtain,
    "curtain pole": upholstery.curtain_pole,
    "desk": cabinets.desk,
    "dining table": cabinets.dining_table,
    "floor lamp": decor.floor_lamp,
    "front door": fittings.front_door,
    "jar shelves": decor.jar_shelves,
    "kitchen units": fittings.kitchen_units,
    "pendant": decor.pendant,
    "picture": decor.picture,
    "plant": decor.plant,
    "rug": upholstery.rug,
    "side table": cabinets.side_table,
    "sideboard": cabinets.sideboard,
    "sofa": upholstery.sofa,
    "toilet": fittings.toilet,
    "towel rail": fittings.towel_rail,
    "wardrobe": cabinets.wardrobe,
    "washstand": fittings.washstand,
}


def model_piece(piece: Piece, seed: int) -> Sketch:
    sketch = _blank(seed, f"{piece.kind} {[round(1000 * v) for v in piece.frame.origin]}")
    MODELS[piece.kind](sketch.within(piece.frame), *piece.size)
    return sketch


def model_indoors(home: Home) -> Sketch:
    sketch = _blank(home.seed, "building")
    model_building(sketch, home.plan)
    for piece in home.pieces:
        model = model_piece(piece, home.seed)
        sketch.patches.extend(model.patches)
        sketch.bulbs.extend(model.bulbs)
    return sketch


def model_outdoors(home: Home) -> Sketch:
    sketch = _blank(home.seed, "garden")
    model_garden(sketch, home.plan.bounds)
    return sketch


def _blank(seed: int, subject: str) -> Sketch:
    """Each subject has its own random stream, so leaving one out changes no other."""
    return Sketch(np.random.default_rng([seed, crc32(subject.encode())]))
