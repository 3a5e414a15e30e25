"""Finding the profiles that are installed with the package."""

from collections.abc import Collection
from pathlib import Path

from memory_layer.base.errors import choices


def _shipped() -> Path:
    here = Path(__file__).absolute()
    prefixes = (prefix / "share/memory_layer/config" for prefix in here.parents)
    places = (here.resolve().parents[2] / "config", *prefixes)
    return next((place for place in places if (place / "ros2_control.yaml").is_file()), places[0])


def find_profile(given: str, beside: Path, already_read: Collection[str] = ()) -> Path:
    """A shipped profile by its name, or a file of the user's own. Raises ValueError."""
    if "/" in given or given.endswith((".yaml", ".yml")):
        path = beside / Path(given).expanduser()
        if str(path) not in already_read and not path.is_file():
            raise ValueError(f"there is no file {path}")
        return path
    known = {path.stem: path for path in _shipped().glob("*.yaml") if path.stem != "memory"}
    if given not in known:
        raise ValueError(f"unknown profile {given!r}; {choices(given, known)}")
    return known[given]
