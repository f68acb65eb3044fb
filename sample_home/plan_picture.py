"""Draw a home from above, with its room names and the walk."""

from PIL import Image, ImageDraw, ImageFont

from sample_home.boxes import Array, Box
from sample_home.home import Home
from sample_home.plan import STOREY
from sample_home.shell import Solid

_SCALE, _MARGIN = 160, 0.7  # pixels per metre before halving, which smooths the lines; metres
_PAPER, _INK, _WALK = "#fbf9f4", "#33302c", "#c8502d"
_FILLS = {"floor": "#f1e8d8", "rug": "#e6d8c0", "wall": _INK, "window": "#a9cfe3"}


def draw_home(home: Home, world_from_camera: Array) -> Image.Image:
    """One panel a storey, side by side, with +y up the page."""
    panels = [_storey(home, world_from_camera, storey) for storey in range(home.plan.storeys)]
    sheet = Image.new("RGB", (panels[0].width * len(panels), panels[0].height))
    for i, panel in enumerate(panels):
        sheet.paste(panel, (i * panel.width, 0))
    return sheet.reduce(2).quantize(64)


def _storey(home: Home, world_from_camera: Array, storey: int) -> Image.Image:
    page = home.plan.bounds.grown(_MARGIN, _MARGIN, 0)
    width, height, _ = (page.size * _SCALE).astype(int).tolist()
    image = Image.new("RGB", (width, height), _PAPER)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(40)

    def pixel(x: float, y: float) -> tuple[float, float]:
        return (x - page.x[0]) * _SCALE, (page.y[1] - y) * _SCALE

    def rectangle(box: Box) -> tuple[float, float, float, float]:
        return (*pixel(box.x[0], box.y[1]), *pixel(box.x[1], box.y[0]))

    floor = storey * STOREY
    for solid in sorted(home.solids, key=lambda s: (s.kind == "window", s.box.z[1])):
        if _shows(solid, floor):
            threshold = solid.kind == "wall" and solid.box.z[1] < floor + 0.01
            fill = _FILLS.get("floor" if threshold else solid.kind)
            pen.rectangle(rectangle(solid.box), fill or "white", fill or "#9a917f", width=3)

    poses = world_from_camera[world_from_camera[:, 2, 3] // STOREY == storey]
    pen.line([pixel(*pose[:2, 3]) for pose in poses], _WALK, width=5, joint="curve")
    for pose in poses:
        pen.line([pixel(*pose[:2, 3]), pixel(*(pose[:2, 3] + 0.28 * pose[:2, 2]))], _WALK, width=2)
        pen.circle(pixel(*pose[:2, 3]), 6, _WALK)
    if storey == 0:
        pen.circle(pixel(*world_from_camera[0, :2, 3]), 16, _WALK)
    for room in home.plan.rooms:
        if room.storey == storey:
            at, name = pixel(*room.box.centre[:2]), room.name.capitalize()
            pen.text(at, name, _INK, font, "mm", stroke_width=6, stroke_fill=_PAPER)
    caption = f"Synthetic home, seed {home.seed}. The walk starts at the large dot."
    pen.text((_MARGIN * _SCALE, height - 42), caption, _INK, ImageFont.load_default(30), "lm")
    pen.line([(width - 112 - _SCALE, height - 42), (width - 112, height - 42)], _INK, width=5)
    pen.text((width - 100, height - 42), "1 m", _INK, ImageFont.load_default(30), "lm")
    return image


def _shows(solid: Solid, floor: float) -> bool:
    """Whether it is a step, a window of this storey, or within knee height of its floor."""
    bottom, top = solid.box.z
    reach = 1.5 if solid.kind == "window" else 0.45
    return solid.kind == "step" or (bottom < floor + reach and top > floor - 0.05)
