"""The collection whose objects appear in the film, and having them rendered over the splats."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from bpy.types import Object

from roomreel_protocol.messages import Size

from .. import compat, tasks
from ..backend import link
from ..errors import TourError
from ..filepaths import OURS
from ..offstage import launch
from ..tour import Tour, preferences
from . import home

COLLECTION = "In the Film"
SLACK = 0.03
"""Splats count as this share farther away than they are, so that a rug or a picture is not lost in its surface."""
UNSEEN = ("ARMATURE", "CAMERA", "LATTICE", "LIGHT", "LIGHT_PROBE", "SPEAKER")
"""Kinds of object that show nothing themselves."""


def members(tour: Tour) -> list[Object]:
    """The objects that appear."""
    found = home.find_collection(tour, COLLECTION)
    return [member for member in (found.all_objects if found else ()) if shows(member)]


def shows(member: Object) -> bool:
    bare = member.type == "EMPTY" and not member.instance_collection
    return is_rendered(member) and not (bare or member.type in UNSEEN or OURS in member)


def is_rendered(member: Object) -> bool:
    """At any frame, wherever the playhead is now."""
    return not member.hide_render or compat.fcurve(member, "hide_render", 0) is not None


def prepare(tour: Tour) -> None:
    """Make the collection if there is none, and have new objects go into it."""
    if not home.find_collection(tour, COLLECTION):
        home.collection(tour, COLLECTION)
        layer = tour.scene.view_layers[0]
        layer.active_layer_collection = home.find_layer(layer.layer_collection, COLLECTION)


def add(tour: Tour, objects: Iterable[Object]) -> None:
    """Move objects, with their children, into the collection and under the root. They stay where they are."""
    if not (own := [member for member in objects if OURS not in member]):
        raise TourError("Select objects of your own first, such as furniture or a text.")
    target = home.collection(tour, COLLECTION)
    tour.scene.view_layers[0].update()
    for member in {one for top in own for one in (top, *top.children_recursive)}:
        for other in member.users_collection:
            other.objects.unlink(member)
        target.objects.link(member)
        if member.parent is None:
            member.parent, member.matrix_parent_inverse = tour.root, tour.root.matrix_world.inverted_safe()


async def render(tour: Tour, path: str, size: Size) -> int:
    """Bring the path's pictures of the objects up to date at `size`. Return how many had to be rendered."""
    name = f"{size[0]}x{size[1]}"
    folder, cache = (tour.writable(*names, name).parent for names in (("shots", path, "staging"), ("cache", "staging")))
    if not members(tour):
        for sized in list(folder.glob("*x*")):
            put_away(sized, cache)
        return 0
    tasks.report("Rendering your objects")
    await link.ready()
    count: int = await launch.run(
        tour.scene,
        "objects",
        "Rendering your objects",
        connection=str(link.connection_file()),
        device=preferences().device,
        project=str(tour.project),
        path=path,
        size=size,
        first_frame=tour.frames[0],
        root=tour.root.name,
        objects=[member.name for member in members(tour)],
        folder=str(folder),
        cache=str(cache),
    )
    return count


def put_away(sized: Path, cache: Path) -> None:
    """Take one size's pictures out of the film, keeping them for when they are wanted again."""
    cache.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(cache / sized.name, ignore_errors=True)
    sized.rename(cache / sized.name)
