"""What the user can set: the add-on's preferences, and each scene's `roomreel` settings."""

import bpy
from bpy.props import EnumProperty, FloatProperty, PointerProperty, StringProperty
from bpy.types import AddonPreferences, Context, Object, PropertyGroup, Scene

from .compat import RELATIVE_PATH_OPTIONS


class Preferences(AddonPreferences):
    bl_idname = __package__

    command: StringProperty(
        name="Backend",
        description="The Python that has Roomreel installed, or the roomreel command itself",
        subtype="FILE_PATH",
        default="roomreel",
    )
    connection_file: StringProperty(
        name="Connection File",
        description="Where to look for a backend that is already running. Empty for the default of 'roomreel serve'",
        subtype="FILE_PATH",
    )
    device: EnumProperty(
        name="Device",
        description="What trains and renders the splats",
        items=[
            ("auto", "Automatic", "CUDA if it works, otherwise the CPU"),
            ("cpu", "CPU", "The processor"),
            ("cuda", "CUDA", "An NVIDIA GPU, through gsplat"),
        ],
    )

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        for name in ("command", "device", "connection_file"):
            self.layout.prop(self, name)


class Settings(PropertyGroup):
    source: StringProperty(
        name="Photos",
        description="A folder of photos of the home, a video, or a COLMAP model",
        subtype="DIR_PATH",
        options=RELATIVE_PATH_OPTIONS,
    )
    project: StringProperty(
        name="Project",
        description="The folder for the reconstruction, the rendered frames and the film",
        subtype="DIR_PATH",
        options=RELATIVE_PATH_OPTIONS,
    )
    preset: EnumProperty(
        name="Quality",
        description="The balance of waiting time and sharpness",
        items=[
            ("draft", "Draft", "The quickest look"),
            ("standard", "Standard", "Sharper and slower"),
            ("best", "Best", "The sharpest and slowest"),
        ],
        default="standard",
        options=set(),
    )
    training_seconds: FloatProperty(
        name="Time Limit",
        description="Seconds to train the splats for. With 0, the quality decides",
        min=0,
        subtype="TIME_ABSOLUTE",
        options=set(),
    )
    tour_seconds: FloatProperty(
        name="Length",
        description="Seconds that the camera takes over its path. With 0, it moves at a calm pace",
        min=0,
        subtype="TIME_ABSOLUTE",
        options=set(),
    )
    root: PointerProperty(type=Object, name="Root", description="The parent of the home's points and cameras")
    camera: PointerProperty(type=Object, name="Tour Camera", description="The camera of the path planned last")
    film: PointerProperty(type=Scene, name="Film", description="The scene whose sequencer plays the tour")


def preferences() -> Preferences:
    found: Preferences = bpy.context.preferences.addons[__package__].preferences
    return found
