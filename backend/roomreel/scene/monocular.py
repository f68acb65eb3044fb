"""Depth from a single photo, by Depth Anything."""

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.images import resize
from roomreel.core.models import load_model, run_model

SETTING = "ROOMREEL_DEPTH_MODEL"
_MODEL = "depth-anything/Depth-Anything-V2-Metric-Indoor-Small-hf"


class DepthModel:
    """Raises `ModelUnavailable` when made, if there is no model to be had."""

    def __init__(self) -> None:
        self._model = load_model(
            SETTING, _MODEL, lambda hub, name: hub.AutoModelForDepthEstimation.from_pretrained(name)
        )

    def predict(self, pixels: Pixels) -> Floats:
        """Metres, at the model's own size: patches of 14 pixels, and 37 of them across the shorter side."""
        height, width = (14 * round(37 * side / min(pixels.shape[:2])) for side in pixels.shape[:2])
        return run_model(self._model, resize(pixels, (width, height)), "predicted_depth")[0]
