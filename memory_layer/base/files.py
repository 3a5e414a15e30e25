"""Writing files so that a crash leaves the old content or the new, never a mix."""

import contextlib
import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memory_layer.base.errors import MemoryLayerError

FLUSH_SIZE = 12_000_000  # bytes: one large flush would hold up the log's own


def sync(path: Path) -> None:
    """Flush a file, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(path: Path) -> None:
    """Create a private folder and its parents, so that they outlast a power cut."""
    if not path.is_dir():
        make_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
        sync(path.parent)


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` if all goes well."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        draft.replace(path)
    except BaseException as error:
        if isinstance(error, OSError):
            error.filename = str(path)
        with contextlib.suppress(OSError):
            draft.unlink()
        raise


@contextlib.contextmanager
def drafting_folder(path: Path, within: Path | None = None) -> Iterator[Path]:
    """A folder to create and fill with files, which then appears at `path`, whole and durable."""
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=within or path.parent) as scratch:
        yield (draft := Path(scratch, path.name))
        for each in (*draft.iterdir(), draft):
            sync(each)
        make_folder(path.parent)
        draft.rename(path)
    sync(path.parent)


def replace(path: Path, content: bytes, *, durable: bool) -> None:
    with drafting(path) as draft, draft.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
    if durable:
        sync(path.parent)


def write_json(path: Path, value: Any, *, durable: bool) -> None:
    replace(path, json.dumps(value).encode(), durable=durable)


def read_json(path: Path) -> Any:
    """A file's value, or None where it is absent or a power cut has left it unreadable."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
        return None


def names_in(folder: Path) -> list[str]:
    """A folder's entries in order, without drafts. Another process may have just removed it."""
    try:
        return sorted(name for name in os.listdir(folder) if name[0] != ".")
    except (FileNotFoundError, NotADirectoryError):
        return []


def check_format(found: object, newest: int, path: Path) -> None:
    if not isinstance(found, int):
        raise MemoryLayerError(f"{path} is damaged: its format version is not a whole number")
    if found > newest:
        raise MemoryLayerError(
            f"{path} has format version {found!r}, and this memory_layer reads up to {newest}: "
            "upgrade memory_layer"
        )


def read_versioned(path: Path, newest: int) -> dict[str, Any] | None:
    """A JSON object that has its `format`, or None. A later format than `newest` is refused."""
    if not isinstance(found := read_json(path), dict):
        return None
    check_format(found.get("format"), newest, path)
    return found


def sha256(path: Path, digest: "hashlib._Hash | None" = None) -> str:
    """Of a file, after whatever `digest` has been given so far."""
    digest = digest or hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
