"""Message classes by name, and their definitions as a bag carries them."""

import functools
import importlib
import re
import sys
from pathlib import Path
from typing import Any

from memory_layer.bags.message_types import join_definitions
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.package_share import shares

_FIELD = re.compile(
    r"sequence<(?P<item>.+?)(?:, (?P<bound>\d+))?>|(?P<element>.+)\[(?P<size>\d+)\]"
)
_BUILT_IN = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}


@functools.cache
def message_class(type_name: str) -> Any:
    package, _, rest = type_name.partition("/")
    folder, _, name = rest.rpartition("/")
    # The name came over the network, so only a package's generated interfaces are imported.
    if re.fullmatch(r"\w+/(msg|srv|action)/\w+", type_name) and _is_interface_package(package):
        try:
            module = importlib.import_module(f"{package}.{folder}")
            if not hasattr(module, name):  # such as an action's feedback
                stem = re.sub(
                    r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name.split("_")[0]
                )
                module = importlib.import_module(f"{package}.{folder}._{stem.lower()}")
            return getattr(module, name)
        except (ImportError, AttributeError):
            pass
    raise MemoryLayerError(
        f"its type {type_name} is not installed: source the workspace that has {package}, "
        "and restart the memory nodes"
    )


def _is_interface_package(package: str) -> bool:
    folders = [*shares(package), *(Path(entry, package) for entry in sys.path)]
    return any((folder / kind).is_dir() for folder in folders for kind in ("msg", "srv", "action"))


@functools.cache
def definition(type_name: str) -> str:
    """The type's `.msg` text, followed by that of each type it uses."""
    texts: dict[str, str] = {}
    _collect(message_class(type_name), texts)
    return join_definitions(texts)


def _collect(message: Any, texts: dict[str, str]) -> None:
    package, folder = message.__module__.split(".")[:2]
    name = f"{package}/{message.__name__}"
    if name in texts:
        return
    paths = (share / folder / f"{message.__name__}.msg" for share in shares(package))
    if path := next((path for path in paths if path.is_file()), None):
        texts[name] = path.read_text(encoding="utf-8", errors="replace")
    else:
        fields = message.get_fields_and_field_types().items()
        texts[name] = "".join(f"{_msg_type(kind)} {field}\n" for field, kind in fields)
    for slot in message.SLOT_TYPES:
        inner = getattr(slot, "value_type", slot)
        if hasattr(inner, "namespaces"):
            _collect(message_class("/".join([*inner.namespaces, inner.name])), texts)


def _msg_type(idl: str) -> str:
    if found := _FIELD.fullmatch(idl):
        size = found["size"] or (f"<={found['bound']}" if found["bound"] else "")
        return f"{_msg_type(found['item'] or found['element'])}[{size}]"
    return _BUILT_IN.get(idl) or re.sub(r"<(\d+)>", r"<=\1", idl)
