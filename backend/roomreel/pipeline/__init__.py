"""The jobs: which stages run, in what order. This is the Python API; the command line and the server call it too.

Each job skips the work that is up to date, raises `RoomreelError` for a fault that the user can mend, and raises
`Cancelled` when its `progress` asks it to stop. Paths in results are relative to the project.
"""

import lazy_loader

# The names are in __init__.pyi. Each loads its stages when it is first used, as loading them all takes over a second.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
