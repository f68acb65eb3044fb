"""How a size or a shape is typed, on the command line and in a table. It loads nothing heavy."""

import re

_SHAPES = {"wide": "16:9", "tall": "9:16", "square": "1:1"}


def read_size(text: str) -> tuple[int, int] | None:
    sides = re.fullmatch(r"(\d+)\s*[x\N{MULTIPLICATION SIGN}]\s*(\d+)", text.lower())
    return (int(sides[1]), int(sides[2])) if sides else None


def read_shape(text: str) -> str:
    return _SHAPES.get(text.lower(), text)
