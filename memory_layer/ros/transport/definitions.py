"""Message classes by name, and their definitions as a bag carries them."""

import functools
import importlib
import json
import re
import sys
from pathlib import Path
from typing import Any

from memory_layer.bags.message_types import SEPARATOR, join_definitions
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.package_share import shares

_FIELD = re.compile(
    r"sequence<(?P<item>.+?)(?:, (?P<bound>\d+))?>|(?P<element>.+)\[(?P<size>\d+)\]"
)
_BUILT_IN = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}
_NESTED = re.compile(r"\w+/\w+")
_UNHASHABLE = re.compile(r"^\s*(char|wstring)\b", re.MULTILINE)
_WSTRING_BOUND = re.compile(r"^(\s*wstring)<=\d+", re.MULTILINE)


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
    texts = {_msg_name(name): _msg_text(name) for name in _with_nested(type_name)}
    # rosbags can't parse that bound, and it changes no byte of a message.
    return _WSTRING_BOUND.sub(r"\1", join_definitions(texts))


def stored_definition(type_name: str) -> tuple[str, str]:
    """The encoding and the text for a bag. Only in IDL can rosbags name a service's types."""
    if "/srv/" not in type_name:
        return "ros2msg", definition(type_name)
    parts = (f"{SEPARATOR}\nIDL: {name}\n{_idl_text(name)}" for name in _with_nested(type_name))
    return "ros2idl", "".join(parts)


@functools.cache
def installed_hash(type_name: str) -> str | None:
    """Of the type as it is on this computer. Humble has no hashes."""
    package, folder, name = type_name.split("/")
    for share in shares(package):
        try:
            found = json.loads((share / folder / f"{name.split('_')[0]}.json").read_bytes())
            hashes = {each["type_name"]: each["hash_string"] for each in found["type_hashes"]}
            return str(hashes[type_name])
        except (OSError, ValueError, LookupError):
            continue
    return None


def hash_follows_from_definition(type_name: str) -> bool:
    """rosbags hashes a `char` or `wstring` unlike ROS, and then refuses the whole bag."""
    return not _UNHASHABLE.search(definition(type_name))


def _fields(type_name: str) -> list[tuple[str, str, str | None]]:
    """Each field's name, its type as in `sequence<pkg/Name, 3>`, and a nested type's full name."""
    message, fields = message_class(type_name), []
    described = message.get_fields_and_field_types().items()
    for (name, kind), slot in zip(described, message.SLOT_TYPES, strict=True):
        inner = getattr(slot, "value_type", slot)
        nested = "/".join([*inner.namespaces, inner.name]) if hasattr(inner, "namespaces") else None
        fields.append((name, kind, nested))
    return fields


def _with_nested(type_name: str) -> list[str]:
    """The type, and then each that it uses."""
    names = [type_name]
    for _, _, nested in _fields(type_name):
        if nested:
            names += _with_nested(nested)
    return list(dict.fromkeys(names))


def _msg_name(type_name: str) -> str:
    """Readers take `pkg/Name` for `pkg/msg/Name`, so an action's types keep their folder."""
    return re.sub("/(msg|srv)/", "/", type_name)


def _msg_text(type_name: str) -> str:
    package, folder, name = type_name.split("/")
    for share in shares(package):
        if folder == "msg" and (path := share / folder / f"{name}.msg").is_file():
            return path.read_text(encoding="utf-8", errors="replace")
    lines = []
    for field, kind, nested in _fields(type_name):
        named = _NESTED.sub(_msg_name(nested), kind) if nested else kind
        lines.append(f"{_msg_type(named)} {field}\n")
    return "".join(lines)


def _idl_text(type_name: str) -> str:
    package, folder, name = type_name.split("/")
    members = []
    for field, kind, nested in _fields(type_name):
        named = _NESTED.sub(nested.replace("/", "::"), kind) if nested else kind
        element, bracket, size = named.replace(">>", "> >").partition("[")
        members.append(f"  {element} {field}{bracket}{size};\n")
    body = "".join(members) or "  uint8 structure_needs_at_least_one_member;\n"
    return f"module {package} {{ module {folder} {{ struct {name} {{\n{body}}}; }}; }};\n"


def _msg_type(idl: str) -> str:
    if found := _FIELD.fullmatch(idl):
        size = found["size"] or (f"<={found['bound']}" if found["bound"] else "")
        return f"{_msg_type(found['item'] or found['element'])}[{size}]"
    return _BUILT_IN.get(idl) or re.sub(r"<(\d+)>", r"<=\1", idl)
