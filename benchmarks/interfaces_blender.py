"""Run by `interfaces` in a Python that has bpy: brings a new scene up to a step, and times that step."""

import time

from benchmarks.bpy_side import new_file, say, start

_BEFORE = {
    "path": ["import_project"],
    "shots": ["import_project"],
    "film": ["import_project"],
    "again": ["import_project", "deliver"],
    "narrate": ["import_project", "build_film"],
}


def main() -> None:
    addon, (feature, step, trials) = start()
    for number, values in enumerate(trials):
        scene = new_file(addon, values["project"]).scene
        scene.render.resolution_x, scene.render.resolution_y = map(int, values["size"].split("x"))
        settings, scene.render.fps = scene.roomreel, 30
        settings.source, settings.narrate = values["apart" if feature == "photos" else "photos"], False
        settings.training_seconds, settings.resolution = values["training"], "SCENE"
        settings.tour_seconds = values["seconds"]
        for earlier in _BEFORE.get(feature, ()):
            getattr(addon.api, earlier)()
        if not number:
            addon.api.free_memory()
        began = time.perf_counter()
        getattr(addon.api, step)()
        say(time.perf_counter() - began)
    addon.api.stop_backend()


if __name__ == "__main__":
    main()
