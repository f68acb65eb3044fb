"""The original photos that go out with a film: as they were taken, but with the blurs and with no tags."""

import cv2

from roomreel.core.images import write_image
from roomreel.core.limits import LONGEST_SIDE
from roomreel.edit.delivery.shelf import Shelf
from roomreel.edit.material import Material
from roomreel.edit.privacy.veils import Veils
from roomreel.edit.story.board import Storyboard, storyboard_file
from roomreel.edit.timeline import Shot, Timeline

_VIEWS_OF_A_PATH = 4


def deliver_originals(
    material: Material, timeline: Timeline, shelf: Shelf, name: str, *, of_all: bool = False
) -> str | None:
    """Those behind the labelled shots, and with `of_all` every photo shown. Gives `name` if there are any."""
    board, file = Storyboard.from_project(material.project), storyboard_file(material.project)
    unstaged = {
        material.picture(staged, file).name: material.picture(plain, file).name
        for staged, plain in board.staged.items()
        if plain
    }
    shots = [shot for shot in timeline.shots if shot.label or (of_all and shot.photos)]
    names = dict.fromkeys(
        unstaged.get(photo, photo) for shot in shots for photo in _behind(material, shot, timeline.fps)
    )
    if not (shown := [photo for photo in names if photo not in material.left_out]):
        shelf.withdraw(name)
        return None
    veils = Veils(material)
    with shelf.put(name) as folder:
        for photo in material.progress.track("Writing the original photos", shown, len(shown)):
            write_image(folder / photo, veils.pixels(photo, LONGEST_SIDE), [cv2.IMWRITE_JPEG_QUALITY, 95])
    return name


def _behind(material: Material, shot: Shot, fps: float) -> list[str]:
    step = max(len(shot) // _VIEWS_OF_A_PATH, 1)
    if shot.kind == "reconstructed":
        poses = material.path(str(shot.path)).world_from_camera[max(shot.start, 0) : shot.end : step]
        return [view.name for view in material.nearest_views(poses)] if material.views else []
    if shot.clip:
        own = [picture for picture in material.album.pictures if picture.video == shot.clip]
        return [min(own, key=lambda picture: abs(picture.time - shot.start / fps)).name]
    return [material.picture(photo, material.project.timeline).name for photo in shot.photos]
