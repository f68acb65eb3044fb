"""The original photos that go out with a film: as they were taken, but with the blurs and with no tags."""

from itertools import count

import cv2

from roomreel.core.images import write_image
from roomreel.core.limits import LONGEST_SIDE
from roomreel.edit.delivery.shelf import Shelf
from roomreel.edit.graphics.brand import Brand
from roomreel.edit.material import Material
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.staged import staged_photos
from roomreel.edit.story.board import Storyboard, storyboard_file
from roomreel.edit.timeline import Shot, Timeline

_VIEWS_OF_A_PATH = 4


def deliver_originals(
    material: Material, timeline: Timeline, shelf: Shelf, name: str, *, of_all: bool = False
) -> str | None:
    """Those behind the labelled shots, and with `of_all` every photo shown. Gives their folder, if any."""
    shown, missing = originals_of(material, timeline, of_all=of_all)
    for photo in missing:
        material.progress.note(
            f"{photo} is staged, and its original is not known, so none is delivered. Add the original to your "
            f"photos, and name it under 'staged' in {storyboard_file(material.project)}"
        )
    name = shelf.folder_name(name)
    if not shown:
        shelf.withdraw(name)
        return None
    veils, kit, taken = Veils(material), Brand.from_project(material.project), {photo.casefold() for photo in shown}
    with shelf.put(name) as folder:
        for photo in material.progress.track("Writing the original photos", shown, len(shown)):
            # They go out with the unbranded cut too.
            named = kit and kit.is_named_in(photo)
            file = next(n for k in count(1) if (n := f"photo-{k}.jpg") not in taken) if named else photo
            taken.add(file)
            write_image(folder / file, veils.pixels(photo, LONGEST_SIDE), [cv2.IMWRITE_JPEG_QUALITY, 95])
    return name


def originals_of(material: Material, timeline: Timeline, *, of_all: bool = False) -> tuple[list[str], list[str]]:
    """The photos to deliver, and the staged ones that have no original. A staged photo is never passed off as one."""
    staged = staged_photos(material, Storyboard.from_project(material.project))
    shots = [shot for shot in timeline.shots if shot.label or (of_all and shot.photos)]
    behind = {photo: staged.get(photo, photo) for shot in shots for photo in _behind(material, shot, timeline.fps)}
    shown = [photo for photo in dict.fromkeys(behind.values()) if photo and photo not in material.left_out]
    return shown, [photo for photo, original in behind.items() if not original]


def _behind(material: Material, shot: Shot, fps: float) -> list[str]:
    step = max(len(shot) // _VIEWS_OF_A_PATH, 1)
    if shot.kind == "reconstructed":
        poses = material.path(str(shot.path)).world_from_camera[max(shot.start, 0) : shot.end : step]
        return [view.name for view in material.nearest_views(poses)] if material.views else []
    if shot.clip:
        own = material.keyframes(material.clip(shot.clip, material.project.timeline))
        return [min(own, key=lambda picture: abs(picture.time - shot.start / fps)).name]
    return [material.picture(photo, material.project.timeline).name for photo in shot.photos]
