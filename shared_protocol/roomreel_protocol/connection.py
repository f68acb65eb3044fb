"""The connection file: where a server listens, and the keys that let its user in."""

import json
import os
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from roomreel_protocol.errors import BackendUnavailable


def default_file() -> Path:
    """Where `roomreel serve` writes, and clients look, unless told otherwise."""
    return Path.home() / ".roomreel" / "connection.json"


@dataclass(frozen=True)
class Connection:
    """Keys are CURVE keys in Z85. The server's secret key is never written down."""

    endpoint: str
    server_public_key: str
    client_public_key: str
    client_secret_key: str

    @classmethod
    def from_file(cls, file: Path) -> Self:
        try:
            return cls(**json.loads(file.read_bytes()))
        except FileNotFoundError:
            raise BackendUnavailable(f"No backend is running: {file} does not exist. Run 'roomreel serve'.") from None
        except (OSError, ValueError, TypeError):
            raise BackendUnavailable(f"{file} cannot be read as a connection file. Run 'roomreel serve'.") from None

    def write(self, file: Path) -> None:
        """Write atomically. `mkstemp` makes the file private before the keys are in it."""
        descriptor, draft = tempfile.mkstemp(dir=file.parent)
        with os.fdopen(descriptor, "w") as stream:
            json.dump(asdict(self), stream, indent=2)
        Path(draft).replace(file)
