"""`roomreel` with a short draft, whose workers stand still inside the task that the file $HOLD names."""

import dataclasses
import os
import sys
import time
from pathlib import Path


def shorten(set_item, set_attribute):
    import torch

    from roomreel.presets import PRESETS
    from roomreel.splats import train

    torch.set_num_threads(1)  # As `oracle` does in the tests' process. A path's last digit depends on it.
    effort = dataclasses.replace(PRESETS["draft"].effort, steps=300, seconds=1e6, longest_side=160, splats=4000)
    set_item(PRESETS, "draft", dataclasses.replace(PRESETS["draft"], effort=effort))
    set_attribute(train, "_CHECKPOINT_SECONDS", 0.02)


def hold_on_request():
    from roomreel.core.progress import Progress

    update, hold = Progress.update, Path(os.environ["HOLD"])

    def held(self, task, fraction=None):
        update(self, task, fraction)
        if task == hold.read_text() and (fraction is None or fraction > 0.4):
            hold.with_suffix(".reached").touch()
            while task == hold.read_text():
                time.sleep(0.05)

    Progress.update = held


if __name__ == "__mp_main__":
    shorten(dict.__setitem__, setattr)
    hold_on_request()
elif __name__ == "__main__":
    from roomreel.cli.main import main

    sys.exit(main())
