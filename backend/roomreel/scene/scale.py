"""Finding the floor of a level scene, and metres from the camera's height above it."""

import numpy as np

from roomreel.scene.model import Scene

CAMERA_HEIGHT = 1.45


def floor_and_scale(scene: Scene) -> tuple[float, float]:
    """The floor's height in the scene's units, and metres per unit."""
    eye = float(np.median([view.camera.position[2] for view in scene.views]))
    drops = eye - scene.points[:, 2]
    drop = float(np.quantile(drops[drops > 0], 0.93)) if (drops > 0).any() else 1.0
    return eye - drop, CAMERA_HEIGHT / drop
