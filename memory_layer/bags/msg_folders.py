"""Definitions for the types that a bag doesn't carry."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from memory_layer.bags.message_types import SEPARATOR, join_definitions
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.package_share import shares

_FIELD_TYPE = re.compile(r"^\s*((?:\w+/)*[A-Z]\w*)\S*\s+\w", re.MULTILINE)


class MsgFolders:
    """A search for definitions: the given folders, the sourced ROS, then the standard types."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self._given: dict[str, Path] = {}
        for folder in reversed(folders):
            if not (found := sorted(folder.resolve().rglob("*.msg"))):
                raise MemoryLayerError(f"there is no .msg file in {folder}")
            for path in found:
                self._given[path.stem] = path
                self._given[f"{path.parent.parent.name}/{path.stem}"] = path

    def definition(self, type_name: str) -> str:
        """Empty if any part of it is missing."""
        texts: dict[str, str] = {}
        wanted = [type_name.replace("/msg/", "/")]
        while wanted:
            if (name := wanted.pop(0)) not in texts:
                if not re.fullmatch(r"\w+/\w+", name) or (text := self._text(name)) is None:
                    return ""
                texts[name] = text
                for used in _FIELD_TYPE.findall(text):
                    package = "std_msgs" if used == "Header" else name.partition("/")[0]
                    wanted.append(
                        used.replace("/msg/", "/") if "/" in used else f"{package}/{used}"
                    )
        return join_definitions(texts)

    def _text(self, name: str) -> str | None:
        package, _, stem = name.partition("/")
        installed = (share / "msg" / f"{stem}.msg" for share in shares(package))
        path = self._given.get(name) or next((path for path in installed if path.is_file()), None)
        if path is None:
            from rosbags.typesys import Stores, TypesysError, get_typestore

            with contextlib.suppress(TypesysError, KeyError):
                whole = get_typestore(Stores.ROS2_HUMBLE).generate_msgdef(
                    f"{package}/msg/{stem}", 2
                )
                return whole[0].split(SEPARATOR)[0]
        path = path or self._given.get(stem)
        return path.read_text(encoding="utf-8-sig", errors="replace") if path else None
