"""Bringing a new proposal into a storyboard that the user has changed, without undoing any change."""

from collections.abc import Callable

from roomreel.edit.story.board import Line


def changed(base: list[Line], theirs: list[Line]) -> list[Line]:
    """The lines that the user has added, locked or edited, and those deleted, as dropped."""
    before, present = {line.id: line for line in base}, {line.id for line in theirs}
    deleted = [line.model_copy(update={"drop": True}) for line in base if line.id not in present]
    return [line for line in theirs if line != before.get(line.id)] + deleted


def merge(base: list[Line], theirs: list[Line], fresh: list[Line], playable: Callable[[Line], bool]) -> list[Line]:
    """`theirs` grew from the proposal `base`. A field that they left alone follows `fresh`, unless its line is locked.

    So does the order, unless they changed it. A line that is no longer `playable` goes, if it was ever proposed.
    """
    before, after = ({line.id: line for line in lines} for lines in (base, fresh))
    edited = {line.id: line for line in changed(base, theirs)}
    lines = {line.id: line for line in theirs} | edited
    for key, line in list(lines.items()):
        if key in after and key in before and not line.lock:
            own = {field: value for field, value in line if value != getattr(before[key], field)}
            lines[key] = after[key].model_copy(update=own)
        elif key in before and key not in after and not (key in edited and playable(line)):
            del lines[key]
    common = [line.id for line in theirs if line.id in before]
    reordered = common != [line.id for line in base if line.id in common]
    first, second = (list(lines), list(after)) if reordered else (list(after), list(lines))
    for place, key in enumerate(second):
        if key not in first:
            first.insert(first.index(second[place - 1]) + 1 if place else 0, key)
    return [lines.get(key) or after[key] for key in first]
