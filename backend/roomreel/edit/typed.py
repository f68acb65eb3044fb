"""Reading the JSON files that people type into, where a slip must not pass for a setting."""

import json
from collections import Counter
from pathlib import Path

from roomreel.core.errors import RoomreelError
from roomreel.core.files import Document, read_document, read_text
from roomreel.core.slips import with_right_commas


def read_typed(file: Path, kind: type[Document]) -> Document:
    """Of a key that stands twice, JSON would keep only the last."""

    def once_each(pairs: list[tuple[str, object]]) -> None:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise RoomreelError(f"{file} has '{key}' twice between one pair of braces. Make them one.")

    document = read_document(file, kind)
    json.loads(with_right_commas(read_text(file)), object_pairs_hook=once_each)
    return document
