"""The backend's advice, with Blender's buttons in place of the commands and options of a shell."""

import re

_BUTTONS = {
    **dict.fromkeys(("reconstruct", "splat", "tour"), "Build Home"),
    **dict.fromkeys(("edit", "bridge"), "Build Film"),
    **{"path": "Plan Path", "narrate": "Narrate"},
}
_VERBS = {"Run": "Press", "run": "press", "with": "with"}
_COMMAND = re.compile(rf"\b({'|'.join(_VERBS)}) 'roomreel ({'|'.join(_BUTTONS)})\b[^']*'")
_PHRASES = {
    "Run 'roomreel edit --no-parallax'": "Turn off Parallax in the storyboard's options",
    "'roomreel doctor'": "Check Backend in the add-on's preferences",
    "--device cpu": "the CPU as Device in the add-on's preferences",
    "--no-footage": '"footage": false in storyboard.json',
}


def for_blender(text: str) -> str:
    """Advice that no button can follow, such as to train a model, stays as it is."""
    for shell, own in _PHRASES.items():
        text = text.replace(shell, own)
    return _COMMAND.sub(lambda found: f"{_VERBS[found[1]]} {_BUTTONS[found[2]]}", text)
