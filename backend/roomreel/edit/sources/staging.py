"""An artist's own objects, which lie as RGBA frames in `shots/PATH/staging/WxH/`, to go over the splats."""

from pathlib import Path

import numpy as np
from PIL import Image

from roomreel.core.arrays import Pixels, Size
from roomreel.core.project import Project


def staging_folder(project: Project, path: str, size: Size) -> Path | None:
    """That of `size`, or else the largest of its shape."""
    folders = _folders(project, path)
    alike = [own for own in folders if abs(own[0] * size[1] / (own[1] * size[0]) - 1) < 0.01]
    return folders[size if size in folders else max(alike)] if alike else None


def is_staged(project: Project, path: str, frames: range) -> bool:
    return any((folder / f"{n:05d}.png").exists() for folder in _folders(project, path).values() for n in frames)


def lay_over(pixels: Pixels, file: Path) -> Pixels:
    with Image.open(file) as objects:
        own = objects.convert("RGBA").resize((pixels.shape[1], pixels.shape[0]))
    return np.asarray(Image.alpha_composite(Image.fromarray(pixels).convert("RGBA"), own).convert("RGB"))


def _folders(project: Project, path: str) -> dict[Size, Path]:
    found = {tuple(folder.name.split("x")): folder for folder in (project.shot(path) / "staging").glob("[1-9]*x[1-9]*")}
    return {(int(sides[0]), int(sides[1])): folder for sides, folder in found.items() if all(map(str.isdecimal, sides))}
