"""From a user's two to five photos to a folder of the frames between them."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from roomreel.capture import photos as files
from roomreel.core.arrays import Pixels, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, content_hash, read_document, write_document
from roomreel.core.images import fit_within, read_image, write_image
from roomreel.core.progress import Progress
from roomreel.inbetween.chain import join_all, runs_of
from roomreel.inbetween.gap import Generator
from roomreel.inbetween.generators import Recipe, evenly
from roomreel.inbetween.join import NotJoined
from roomreel.inbetween.learned import with_depth, with_people
from roomreel.inbetween.photo import Photo
from roomreel.scene.stage import Masks
from roomreel.splats.device import choose_rasteriser

LONGEST = 1920
"""Of the frames, unless a size is given."""
_FRAMES, _CLIP, _RECORD = "frames", "inbetween.mp4", ".inbetween.json"
_SHORTEST, _MOST_ASPECT = 64, 2.6
_ADVICE = "Add a photo from between them, with about half of its view in common with each."

WriteClip = Callable[[Path, Iterable[Pixels], Size], None]


class Gap(BaseModel):
    photos: tuple[str, str]
    files: list[str] = []
    """In the folder of frames."""
    refused: str | None = None
    """Why the two cannot be joined. Such a gap has no frames, and is a cut in the clip."""
    light: str | None = None
    """The photo whose light the frames have."""


class InbetweenSummary(BaseModel):
    folder: str
    clip: str
    generator: Generator
    size: Size
    frames: int
    gaps: list[Gap]


class _Record(BaseModel):
    """Hashes of what was written, by which a later run knows what it may replace."""

    written: dict[str, str] = {}


def make_inbetweens(
    sources: Sequence[Path],
    output: Path,
    recipe: Recipe,
    *,
    light: int | str,
    count: int,
    size: Size | None,
    masks: Masks,
    write_clip: WriteClip,
    progress: Progress,
) -> InbetweenSummary:
    lit = _light_index(sources, light)
    _check_output(output, sources)
    recipe.check()
    photos = [read_keyframe(file, max(LONGEST, *size or (0,))) for file in sources]
    size = size or fit_within(photos[lit].size, LONGEST)
    photos = with_depth(photos if masks == "off" else with_people(photos, progress), progress)
    joins = join_all(photos, progress, spare_still=masks != "all")
    gaps = [Gap(photos=(photos[k].name, photos[k + 1].name)) for k in range(len(joins))]
    for gap, one in zip(gaps, joins, strict=True):
        gap.refused = str(one) if isinstance(one, NotJoined) else None
    refusals = [f"{' and '.join(gap.photos)} cannot be joined: {gap.refused}." for gap in gaps if gap.refused]
    if len(refusals) == len(gaps):
        raise RoomreelError(" ".join([*refusals, _ADVICE]))
    for refusal in refusals:
        progress.note(f"{refusal} The clip cuts there. {_ADVICE}")

    rasteriser, names = choose_rasteriser(recipe.device, progress), list[str]()
    with atomic(output / _FRAMES) as folder, atomic(output / _CLIP) as clip:
        for run in runs_of(photos, joins, lit):
            if run.first + run.light != lit:
                progress.note(f"Beyond the cut, the light is that of {run.photos[run.light].name}")
            moves = run.moves(size, rasteriser, relit=recipe.relights)
            for k, pixels in enumerate(recipe.frames(moves, run.light, evenly(count), rasteriser, progress)):
                names.append(f"{len(names):05d}.png")
                write_image(folder / names[-1], pixels)
                gaps[run.first + k // count].files.append(names[-1])
                gaps[run.first + k // count].light = run.photos[run.light].name
        width, height = size[0] // 2 * 2, size[1] // 2 * 2
        pictures = (np.ascontiguousarray(read_image(folder / name)[:height, :width]) for name in names)
        write_clip(clip, progress.track("Encoding the clip", pictures, len(names)), (width, height))
        _check_output(output, sources)  # The user may have saved something there meanwhile.
        record = _Record(written={_FRAMES: content_hash(folder), _CLIP: content_hash(clip)})
    write_document(output / _RECORD, record)
    return InbetweenSummary(
        folder=str(output / _FRAMES),
        clip=str(output / _CLIP),
        generator=recipe.generator,
        size=size,
        frames=len(names),
        gaps=gaps,
    )


def read_keyframe(file: Path, longest: int) -> Photo:
    if not file.is_file():
        raise RoomreelError(f"{file} {'is a folder' if file.is_dir() else 'does not exist'}. Name 2 to 5 photos.")
    try:
        tags, pixels = files.read_tags(file), files.read_photo(file, longest)
    except files.UNREADABLE as error:
        reason = files.unreadable(file.name, file, error).reason
        raise RoomreelError(f"{file} {reason}. Roomreel reads JPEG, HEIC, PNG, TIFF and WebP.") from None
    size = pixels.shape[:2]
    if min(size) < _SHORTEST or max(size) > _MOST_ASPECT * min(size):
        raise RoomreelError(f"{file} is too small, or a panorama. Choose another photo.")
    return Photo(str(file), pixels, tags.focal and tags.focal * math.hypot(*size) / max(size))


def _light_index(sources: Sequence[Path], light: int | str) -> int:
    for k, file in enumerate(sources):
        if str(light) in (str(k + 1), file.name) or Path(str(light)).resolve() == file.resolve():
            return k
    raise RoomreelError(f"The light '{light}' is none of the photos. Name one, or count from 1 to {len(sources)}.")


def _check_output(output: Path, sources: Sequence[Path]) -> None:
    if output.exists() and not output.is_dir():
        raise RoomreelError(f"{output} is a file. Name a folder for the frames.")
    record = read_document(output / _RECORD, _Record) if (output / _RECORD).exists() else _Record()
    for name in (_FRAMES, _CLIP):
        path = output / name
        used = any(file.resolve().is_relative_to(path.resolve()) for file in sources)
        empty = not path.exists() or (path.is_dir() and not any(path.iterdir()))
        if used or not (empty or content_hash(path) == record.written.get(name)):
            raise RoomreelError(
                f"{path} holds work of yours, which would be replaced. Move it, or name another folder."
            )
