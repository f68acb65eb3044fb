"""The stage from `tour.json` to `tour.mp4`."""

from pydantic import BaseModel, JsonValue

from roomreel.edit.delivery.cut import Cut
from roomreel.edit.delivery.originals import deliver_originals, originals_of
from roomreel.edit.delivery.shelf import Shelf
from roomreel.edit.material import Material
from roomreel.edit.sources.library import open_sources
from roomreel.edit.timeline import Timeline
from roomreel.splats.device import Device


class FilmSummary(BaseModel):
    film: str
    frames: int
    seconds: float
    rendered: int = 0
    """Frames that had to be encoded when it was made. The others were kept from an earlier film."""
    originals: str | None = None
    """The folder of original photos, if any shot is labelled."""


def encode_film(material: Material, timeline: Timeline, device: Device) -> FilmSummary:
    """With the brand kit, if there is one."""
    project, cut = material.project, Cut(material, timeline, timeline.size, branded=True)

    def work(_: str) -> FilmSummary:
        shelf, film = Shelf(project.root, material), project.relative(project.film)
        rendered = write(project.film)
        shelf.adopt([film])
        originals = deliver_originals(material, timeline, shelf, "tour-originals")
        return FilmSummary(film=film, frames=cut.frames, seconds=cut.seconds, rendered=rendered, originals=originals)

    with open_sources(material, timeline, timeline.size, device) as sources:
        version, write = cut.plan(sources, "h264")
        settings: dict[str, JsonValue] = {
            "film": version,
            "privacy": material.privacy.model_dump(mode="json"),
            "originals": [*originals_of(material, timeline)[0]],
        }
        return project.run_stage(
            "encode",
            work,
            FilmSummary,
            settings=settings,
            inputs=[],
            outputs=[project.film],
            progress=material.progress,
        )
