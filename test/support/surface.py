"""The public surface, an item to a line. `python -m support.surface`, in `test`, lists a release's.

A release's list is never edited: a line that the code no longer gives is a broken promise.
"""

import ast
import asyncio
import importlib.metadata
import inspect
import json
import re
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import click
from pydantic.json_schema import GenerateJsonSchema

import memory_layer
from memory_layer.base.data_dir import NODES
from memory_layer.base.isolation import isolate_this_process
from memory_layer.cli.verbs import _verbs
from memory_layer.config.model import Config
from memory_layer.tasks.table import Table
from support import ROOT, cli_json
from support.golden import GOLDEN, READING, ask

SURFACE = ROOT / "test" / "surface"
_PROGRAMS = ("memory_layer", "memory_layer.demo.simulation")  # that the manual runs with -m


def released(kind):
    """The items of one kind, from every release."""
    lines = (line for path in SURFACE.iterdir() for line in path.read_text().splitlines())
    found = {line.partition(" ")[2] for line in lines if line.startswith(f"{kind} ")}
    assert found, kind
    return found


def _parameters(name, function):
    """A caller may rely on a parameter's place, its name, and its having a default."""
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            yield f"{name}({parameter.kind.description})"
            continue
        where = "by name" if parameter.kind == parameter.KEYWORD_ONLY else f"at {place}"
        yield f"{name}({parameter.name} {where})"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name}={parameter.default!r})"


def python():
    for name in memory_layer.__all__:
        kind = getattr(memory_layer, name)
        yield from (f"{name} is a {base.__name__}" for base in kind.__mro__ if _is_public(base))
        for own in kind.__mro__:
            if own.__module__.startswith("memory_layer"):
                yield from _members(name, own)


def _is_public(kind):
    return kind.__name__ in memory_layer.__all__ or kind.__module__ == "builtins"


def _members(name, kind):
    assigned = re.findall(r"self\.([a-z]\w*)(?::.*)? = ", inspect.getsource(kind))
    yield from (f"{name}.{each}" for each in (*assigned, *inspect.get_annotations(kind)))
    made_by_users = name not in ("Attempt", "Trace", "Window")
    for member, value in list(vars(kind).items()):
        value = getattr(value, "__func__", value)
        special = member in ("__enter__", "__iter__") or (member == "__init__" and made_by_users)
        if special or not member.startswith(("_", "model_")):
            yield f"{name}.{member}"
            if inspect.isfunction(value):
                yield from _parameters(f"{name}.{member}", value)


def commands(command=_verbs, words=()):
    """Each verb and sub-verb, with its words."""
    yield " ".join(words), command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*words, name))


def verb():
    for words, command in commands():
        yield words or "memory-layer"
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        yield from (f"{words} <argument {place}>" for place in range(len(arguments)))
        for option in set(command.params) - set(arguments):
            for flag in (*option.opts, *option.secondary_opts):
                yield f"{words} {flag}{'' if option.is_flag else ' VALUE'}".strip()
            choices = getattr(option.type, "choices", ())
            yield from (f"{words} {option.opts[0]} {choice}" for choice in choices)


def _schema_paths(schema, path, root=None):
    """Each field and each allowed word."""
    root = root or schema
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    fields = schema.get("properties", {})
    if op := fields.get("op", {}).get("const"):
        path += f"({op})"
    yield from (f"{path} = {word}" for word in schema.get("enum", ()))
    for name, field in fields.items():
        yield f"{path}.{name}"
        yield from _schema_paths(field, f"{path}.{name}", root)
    for key, suffix in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(key), dict):
            yield from _schema_paths(schema[key], path + suffix, root)
    for option in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
        yield from _schema_paths(option, path, root)


def payload():
    for name, schema in cli_json("schema").items():
        yield from _schema_paths(schema, name)
        for key, defined in schema.get("$defs", {}).items():
            yield f"{name} defines {key}, titled {defined.get('title')}"


class _SettingsSchema(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema, error_info):
        """Older pydantic has no schema for a value that a function of ours parses."""
        return {}


def setting():
    for name, model in (("configuration", Config), ("table", Table)):
        yield from _schema_paths(model.model_json_schema(schema_generator=_SettingsSchema), name)


def tool():
    from memory_layer.base.data_dir import DataDir
    from memory_layer.mcp.server import build
    from memory_layer.query.archive import Archive

    data_dir = DataDir(Path("unused"))
    server = build(Archive(data_dir, print), data_dir, "", allow_write=True)
    for each in asyncio.run(server.list_tools()):
        yield each.name
        yield from _schema_paths(each.input_schema, each.name)


def _defines(module, name):
    """Read and not imported, since it may need a ROS install."""
    tree = ast.parse(Path(find_spec(module).origin).read_text())
    return name in [getattr(node, "name", None) for node in tree.body]


def entry():
    """What ROS, pip and the manual start by name, if it leads somewhere."""
    for point in importlib.metadata.distribution("memory_layer").entry_points:
        if _defines(point.module, point.attr):
            yield f"{point.group} {point.name}"
    for plugin in ElementTree.parse(ROOT / "plugin.xml").iter("class"):
        if _defines(*plugin.get("type").rsplit(".", 1)):
            yield f"rqt {plugin.get('name')} {plugin.get('type')}"
    for path in (*ROOT.glob("launch/*.py"), *ROOT.glob("resource/libexec/*")):
        for module, name in re.findall(r"from (memory_layer\S*) import (\w+)", path.read_text()):
            if _defines(module, name):
                yield f"{path.name} {module}.{name}"
    yield from (f"python -m {module}" for module in _PROGRAMS if find_spec(module))
    for path in (*ROOT.glob("config/**/*.yaml"), *ROOT.glob("memory_layer/demo/*.yaml")):
        yield str(path.relative_to(ROOT))


def launch():
    """The launch arguments, from the source: `launch` comes only with a ROS install."""
    source = Path(find_spec("memory_layer.ros.launching").origin).read_text()
    yield from re.findall(r'DeclareLaunchArgument\(\s*"(\w+)"', source)
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign):
            yield from ast.literal_eval(node.value)


def fields_of(value, path):
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from fields_of(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields_of(item, f"{path}[]")


def _printed():
    """The JSON fields of each reading verb, on this release's golden files."""
    with tempfile.TemporaryDirectory() as scratch:
        release = shutil.copytree(GOLDEN / memory_layer.__version__, Path(scratch, "release"))
        case = json.loads((release / "answers.json").read_text())["case"]
        for question in READING:
            yield from fields_of(ask(release, question, case), f"{question}: ")


def graph(node):
    """The topics and services of the running nodes, as another node sees them."""
    asks = {
        "publishes": node.get_publisher_names_and_types_by_node,
        "subscribes": node.get_subscriber_names_and_types_by_node,
        "serves": node.get_service_names_and_types_by_node,
    }
    for owner in set(NODES).intersection(node.get_node_names()):
        for role, names_of in asks.items():
            for name, types in names_of(owner, "/"):
                if name.startswith("/memory/") or name == "/diagnostics":
                    yield f"{owner} {role} {name} {types[0]}"


def _graph():
    from support import until
    from support.live import Nodes, Peer

    with tempfile.TemporaryDirectory() as scratch:
        isolate_this_process()
        nodes, peer = Nodes(Path(scratch)), Peer()
        try:
            nodes.start()
            peer.dump()
            peer.emit("notice")
            until(lambda: peer.node.count_publishers("/diagnostics") == 3)
            return list(graph(peer.node))
        finally:
            peer.close()
            nodes.close()


LISTERS = {each.__name__: each for each in (python, verb, payload, setting, tool, entry, launch)}

if __name__ == "__main__":
    listers = LISTERS | {"printed": _printed, "graph": _graph}
    lines = {f"{kind} {item}\n" for kind, lister in listers.items() for item in lister()}
    with (SURFACE / f"{memory_layer.__version__}.txt").open("x") as file:
        file.writelines(sorted(lines))
