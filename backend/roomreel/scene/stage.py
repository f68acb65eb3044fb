"""The `reconstruct` stage: from a capture to `photos/` and `scene/`."""

from pathlib import Path

import numpy as np
import pycolmap
from pydantic import BaseModel

from roomreel.capture.frames import Capture, LeftOut
from roomreel.capture.ingest import ingest
from roomreel.capture.listing import is_output, list_source
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, read_document, remove, value_hash, write_document
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.scene.assemble import undistort_model
from roomreel.scene.features import SEARCH_SIZE
from roomreel.scene.level import level_rotation
from roomreel.scene.model import Scene
from roomreel.scene.scale import floor_and_scale
from roomreel.scene.solve import solve


class SceneSummary(BaseModel):
    photos: int
    placed: int
    points: int
    left_out: list[LeftOut]


def reconstruct(source: Path, root: Path, *, photo_size: int, progress: Progress) -> SceneSummary:
    listing = list_source(source)
    if is_output(source.resolve(), root.resolve()):
        raise RoomreelError(
            f"{source} is in a folder that the project {root} overwrites. Choose another project folder."
        )
    project = Project.create(root)
    pycolmap.logging.minloglevel = int(pycolmap.logging.FATAL)

    def work(key: str) -> SceneSummary:
        cache = project.cache / "scene" / key
        if not cache.exists():
            remove(cache.parent)
        frames, record = cache / "frames", cache / "capture.json"
        if not record.exists():
            write_document(record, ingest(listing, frames, max(photo_size, SEARCH_SIZE), progress))
        capture = read_document(record, Capture)
        models = solve(capture.frames, frames, cache, progress)
        if not models:
            raise RoomreelError(f"The photos in {source} do not overlap enough. Take one every half step.")
        with atomic(project.photos) as photos, atomic(project.scene) as folder:
            model = undistort_model(models[0], frames, photos, photo_size, progress)
            rotation = level_rotation(Scene.from_colmap(model, photos).views, progress)
            model.transform(pycolmap.Sim3d(1, pycolmap.Rotation3d(rotation), np.zeros(3)))
            floor, scale = floor_and_scale(Scene.from_colmap(model, photos))
            model.transform(pycolmap.Sim3d(scale, pycolmap.Rotation3d(), [0, 0, -floor * scale]))
            (folder / "sparse").mkdir(parents=True)
            model.write(folder / "sparse")
        remove(cache.parent)
        left_out = capture.left_out + [
            LeftOut(name=frame.origin, reason="shares too little with the other photos")
            for index, frame in enumerate(capture.frames)
            if not model.exists_image(index + 1)
        ]
        for photo in left_out:
            progress.note(f"Left out {photo.name}: it {photo.reason}")
        placed = model.num_reg_images()
        return SceneSummary(
            photos=placed + len(left_out), placed=placed, points=model.num_points3D(), left_out=left_out
        )

    with project.exclusive():
        return project.run_stage(
            "reconstruct",
            work,
            SceneSummary,
            settings={"photo_size": photo_size, "names": value_hash([listing.name(file) for file in listing.photos])},
            inputs=[file for file in listing.photos if file.is_file()],
            outputs=[project.photos, project.sparse],
            progress=progress,
        )
