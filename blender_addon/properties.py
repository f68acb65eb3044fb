"""What the user can set: the add-on's preferences, and each scene's `roomreel` settings."""

from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import AddonPreferences, Context, Object, PropertyGroup, Scene, Text

from . import filepaths
from .compat import RELATIVE_PATH_OPTIONS
from .film import documents
from .scene import variations
from .tour import Tour, absolute
from .ui import setup


def _path(name: str, description: str, subtype: str = "FILE_PATH", **more: Any) -> Any:
    return StringProperty(name=name, description=description, subtype=subtype, options=RELATIVE_PATH_OPTIONS, **more)


def _text(name: str, description: str) -> Any:
    return StringProperty(name=name, description=description)


def _switch(name: str, description: str, *, default: bool = True) -> Any:
    return BoolProperty(name=name, description=description, default=default, options=set())


def _seconds(name: str, description: str) -> Any:
    return FloatProperty(name=name, description=description, min=0, step=50, subtype="TIME_ABSOLUTE", options=set())


def _choice(name: str, description: str, *items: tuple[str, str, str], default: Any = None) -> Any:
    options = {"ENUM_FLAG"} if isinstance(default, set) else set()
    return EnumProperty(name=name, description=description, items=items, default=default, options=options)


def _colour(name: str, description: str, key: str) -> Any:
    default = documents.from_hex(documents.COLOURS[key])
    return FloatVectorProperty(
        name=name, description=description, subtype="COLOR_GAMMA", min=0, max=1, default=default, options=set()
    )


def _suggest_project(settings: Any, context: Context) -> None:
    """Other photos get another folder, or they would replace the home that is in it. A chosen folder stays."""
    project, suggested = (path and absolute(path) for path in (settings.project, settings.suggested_project))
    is_chosen = project and project != suggested
    if settings.source and not (is_chosen or filepaths.is_saving()) and (source := absolute(settings.source)).name:
        name = f"{source.stem if source.is_file() else source.name} Tour"
        settings.project = settings.suggested_project = str(source.with_name(name))


def _follow_project(settings: Any, context: Context) -> None:
    if settings.project and not filepaths.is_saving():
        filepaths.find_again(Tour(settings.id_data.session_uid))


def _select_stop(settings: Any, context: Context) -> None:
    tour, layer = Tour(settings.id_data.session_uid), context.view_layer
    camera = settings.stops[settings.stop_index].camera if 0 <= settings.stop_index < len(settings.stops) else None
    # Not from a timer, where the artist may be at work on something else.
    if context.area and context.mode == "OBJECT" and camera and tour.has(camera) and camera.visible_get():
        for member in context.selected_objects:
            member.select_set(False)
        camera.select_set(True)
        layer.objects.active = camera


def _activate_variation(settings: Any, context: Context) -> None:
    variations.activate(Tour(settings.id_data.session_uid))


class Preferences(AddonPreferences):
    bl_idname = __package__

    command: _path("Own Backend", "A Python that has Roomreel, or the roomreel command. Empty for the installed one")
    connection_file: _path("Connection File", "Where to look for a running 'roomreel serve'. Empty for its default")
    torch_index: _text("PyTorch Index", "A package index to install PyTorch from, such as a mirror. Empty for its own")
    device: _choice(
        "Device",
        "What trains and renders the splats",
        ("auto", "Automatic", "CUDA if it works, otherwise the CPU"),
        ("cpu", "CPU", "The processor"),
        ("cuda", "CUDA", "An NVIDIA GPU, through gsplat"),
    )

    def draw(self, context: Context) -> None:
        setup.draw_preferences(context, self.layout)


class Stop(PropertyGroup):
    camera: PointerProperty(type=Object, name="Camera", description="The stop's object in the scene")
    hold: _seconds("Hold", "Seconds for which the camera rests at this stop")


class Variation(PropertyGroup):
    camera: PointerProperty(type=Object, name="Camera", description="The animated camera")
    curve: PointerProperty(type=Object, name="Curve", description="Shows the camera's way")
    seed: IntProperty(name="Seed", description="What made this variation differ. 0 is the likeliest path")


class Line(PropertyGroup):
    """Of the storyboard."""

    saved: _text("Saved", "The line as storyboard.json has it")
    kind: _choice(
        "Kind",
        "What the shot is made from",
        *((kind, kind.title(), "") for kind in ("PHOTO", "CLIP", "PATH", "BETWEEN")),
    )
    title: _text("Title", "The room's name on screen. Empty for the one that was recognised")
    seconds: _seconds("Length", "Seconds on screen. With 0, the edit decides")
    move: _choice(
        "Move",
        "How the view moves over the photo",
        ("auto", "Automatic", "The edit decides"),
        ("push", "Push In", "Towards the room"),
        ("pull", "Pull Back", "Away from the room"),
        *((way, way.title(), f"Slide {way}") for way in ("left", "right", "up", "down")),
        ("still", "Still", "No move"),
        ("settle", "Settle", "Pull back to rest on the whole photo, as before an in-between"),
        ("depart", "Depart", "Start from the whole photo, as after an in-between"),
    )
    use: _switch("Use", "Show this shot in the film")
    lock: _switch("Lock", "Keep this shot as it is when the film is fitted to a length", default=False)


class Settings(PropertyGroup):
    source: _path(
        "Photos", "A folder of photos or clips, a video, or a COLMAP model", "DIR_PATH", update=_suggest_project
    )
    project: _path(
        "Project", "The folder for the reconstruction, the shots and the films", "DIR_PATH", update=_follow_project
    )
    suggested_project: _path("Suggested Project", "The project folder that was last filled in for you", "DIR_PATH")
    preset: _choice(
        "Quality",
        "The balance of waiting time and sharpness",
        ("draft", "Draft", "The quickest look"),
        ("standard", "Standard", "Sharper and slower"),
        ("best", "Best", "The sharpest and slowest"),
        default="standard",
    )
    training_seconds: _seconds("Time Limit", "Seconds to spend on sharpening the home. With 0, the quality decides")
    splat_file: _path(
        "Own Splats", "Gaussian splats of this home from another tool. Empty to make them from the photos"
    )
    preview: _choice(
        "Preview",
        "Where the viewport shows the home as it will be in the film, in place of the points",
        ("OFF", "Off", "Only points"),
        ("CAMERA", "Camera", "When looking through the tour's camera or a stop"),
        ("ALWAYS", "Always", "In every perspective view"),
        default="CAMERA",
    )

    stops: CollectionProperty(type=Stop)
    stop_index: IntProperty(name="Stop", description="The active stop", update=_select_stop, options=set())
    tour_seconds: _seconds("Length", "Seconds that the camera takes over its path. With 0, it moves at a calm pace")
    variations: CollectionProperty(type=Variation)
    variation_index: IntProperty(
        name="Variation", description="The path that the film shows", update=_activate_variation, options=set()
    )

    lines: CollectionProperty(type=Line)
    line_index: IntProperty(name="Shot", description="The active line of the storyboard", options=set())
    film_seconds: _seconds("Film Length", "Seconds to fit a film of photos to, by choosing shots. With 0, all are used")
    titles: _switch("Room Titles", "Name each room on screen")
    inbetweens: _switch("In-betweens", "Move the camera from one shot to the next where their photos connect")
    parallax: _switch("Parallax", "Move through photos in depth, where that is known")
    straighten: _switch("Straighten", "Make leaning walls upright in photos")
    match_colour: _switch("Match Colour", "Even out the white balance of the rooms")

    narrate: _switch("Narrate in Make Tour", "Have Make Tour write and speak a narration")
    facts: _path("Facts", "A text file of one fact a line, which the narration uses as given")
    voice: _switch("Voice", "Play the narration's voice. Without it, the captions remain")
    recording: _path("Own Voice", "A recording to play in place of the synthetic voice")
    music: _path("Music", "A piece to play under the film. It ducks under the voice")

    brand_name: _text("Name", "The agency or agent")
    brand_headline: _text("Headline", "The opening card's first line, such as the address")
    brand_subline: _text("Subline", "The opening card's second line")
    brand_contact: _text("Contact", "The lines of the contact card, with | between them")
    brand_logo: _path("Logo", "A picture for the corner of the film and for its cards")
    brand_font: _path("Font", "A TrueType or OpenType font for titles and cards")
    brand_colour: _colour("Cards", "The background of the cards", "colour")
    brand_text_colour: _colour("Text", "The colour of titles and of text on the cards", "text_colour")
    brand_accent_colour: _colour("Accent", "The colour of rules and marks", "accent_colour")

    shapes: _choice(
        "Shape",
        "The frames to deliver. Shift-click for several",
        ("SCENE", "Scene", "The shape of the scene's resolution"),
        ("WIDE", "16:9", "For listings and screens"),
        ("TALL", "9:16", "For phones, rendered for that frame"),
        ("SQUARE", "1:1", "For feeds"),
        default={"SCENE"},
    )
    resolution: _choice(
        "Resolution",
        "The film's short side",
        ("SCENE", "As the Scene", "That of the scene's resolution"),
        *((str(side), name, f"{side} pixels") for side, name in ((720, "720p"), (1080, "1080p"), (2160, "4K"))),
    )
    cuts: _choice(
        "Cut",
        "The versions to deliver. Shift-click for both. Without a brand kit there is only the unbranded one",
        ("branded", "Branded", "With the logo and the cards"),
        ("unbranded", "Unbranded", "With no name, logo or contact, for listing services"),
        default={"branded", "unbranded"},
    )
    codec: _choice(
        "Codec", "How to encode the films", ("h264", "H.264", "To publish"), ("prores", "ProRes", "To grade")
    )
    burn_captions: _switch("Burn In Captions", "Show the captions in the picture, besides their file", default=False)
    timeline: _switch(
        "Timeline for Resolve", "Also write the cut as OpenTimelineIO, with clips and sound", default=False
    )
    originals_url: _text("Originals At", "Where the original photos will be published. Labels then carry a QR code")
    output: _path("Folder", "Where to put the films. Empty for the project's delivery folder", "DIR_PATH")

    root: PointerProperty(type=Object, name="Root", description="The parent of the home's points and cameras")
    camera: PointerProperty(type=Object, name="Tour Camera", description="The camera of the active variation")
    film: PointerProperty(type=Scene, name="Film", description="The scene whose sequencer plays the tour")
    summary: PointerProperty(type=Text, name="Summary", description="The text for the listing")
    agreed: _text("Agreed", "The panels' values when they last matched the project's files")


CLASSES = (Preferences, Stop, Variation, Line, Settings)
