"""What a ROS command line and its parameter files ask of the nodes.

ROS drops, without a word, every parameter that a node doesn't declare and every section that
doesn't match its name. So they are read here, where each is honoured, refused or named.
"""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from memory_layer.base.data_dir import NODES
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import flatten
from memory_layer.base.ros_names import check_namespace, resolve
from memory_layer.config.model import Config
from memory_layer.config.robot_setup import OVERRIDES, Setup, load_setup
from memory_layer.config.snapshot import Snapshot

PARAMETERS = (*OVERRIDES, "use_sim_time")
_PACKAGE = "memory_layer"  # a section of this name is for all the nodes
_READ_BY_ROS = ("qos_overrides", "start_type_description_service")
_OPTIONS = {"-p": "-p", "--param": "-p", "-r": "-r", "--remap": "-r", "--params-file": "file"}
_RULE = re.compile(r"(?:(\w+):(?!=))?(.*?):=(.*)", re.DOTALL)  # [node:]name:=value
_SWITCHES = {
    **dict.fromkeys(("true", "yes", "on", "y", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "0"), False),
}


@dataclass(frozen=True)
class _Parameter:
    origin: str  # the file or the option that gave it
    nodes: str  # a node's name, or a pattern
    name: str
    value: Any


@dataclass
class AgreedParameters:
    """The parameters that hold for all the nodes, and a warning for each that is not used."""

    overrides: dict[str, str] = field(default_factory=dict)
    use_sim_time: bool | None = None
    warnings: list[str] = field(default_factory=list)

    def load_setup(self, namespace: str) -> Setup:
        return load_setup(
            **self.overrides,
            namespace=namespace,
            use_sim_time=bool(self.use_sim_time),
            snapshot=Snapshot.of_this_run(),
        )


class RosArguments:
    """A command line such as `--ros-args -r __ns:=/g1 --params-file robot.yaml`."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self._remaps: list[tuple[str | None, str, str]] = []  # for which node, from and to
        self._parameters: list[_Parameter] = []
        self._files: list[str] = []
        for option, text in _options(arguments):
            if option == "file":
                self._files.append(text)
                self._parameters += _read_file(text)
            elif not (rule := _RULE.fullmatch(text)):
                raise MemoryLayerError(f"`{option} {text}` must have the form name:=value")
            elif option == "-r":
                self._remaps.append((rule[1], rule[2], rule[3]))
            else:
                value = _load(rule[3], f"-p {rule[2]}") if rule[2] in PARAMETERS else None
                self._parameters.append(_Parameter("-p", rule[1] or "/**", rule[2], value))

    def _remapped(self, node: str, *names: str) -> str | None:
        rules = (rule for rule in self._remaps if rule[0] in (None, node) and rule[1] in names)
        return next((to for _, _, to in rules), None)

    def node_names(self, process: str) -> dict[str, str]:
        """The name of each node in a process. A plain `__node` renames only the process's own."""
        names = {process: self._remapped(process, "__node", "__name") or process}
        if process == "task_context":
            own = [rule for rule in self._remaps if rule[0] == "event_timeline"]
            renamed = (to for _, name, to in own if name in ("__node", "__name"))
            names["event_timeline"] = next(renamed, "event_timeline")
        taken = list((dict(zip(NODES, NODES, strict=True)) | names).values())
        for node, name in names.items():
            if name != node and taken.count(name) > 1:
                raise MemoryLayerError(f"{node} can't be renamed: another memory node is {name}")
        return names

    def namespace(self, process: str) -> str:
        found = {self._remapped(node, "__ns") or "/" for node in self.node_names(process)}
        if len(found) > 1:
            raise MemoryLayerError(
                "task_context and event_timeline must share a namespace: "
                "give `-r __ns:=...` without a node's name before it"
            )
        return check_namespace(found.pop())

    def parameters(self, namespace: str, renamed: Mapping[str, str] = {}) -> AgreedParameters:
        """One that is given to any of the nodes holds for all, since they must agree."""
        by_node: dict[str, dict[str, str]] = {node: {} for node in NODES}
        unused: dict[str, list[str]] = {}
        read = set()
        for each in self._parameters:
            nodes = [n for n in NODES if _is_for(each, {n, renamed.get(n, n)}, namespace)]
            if not nodes:
                continue
            read.add(each.origin)
            if each.name in PARAMETERS:
                for node in nodes:
                    by_node[node][each.name] = _text(each)
            elif each.name.partition(".")[0] not in _READ_BY_ROS:
                _refuse_if_meant_for_us(each)
                unused.setdefault(each.origin, []).append(each.name)
        values = _agreed(by_node)
        simulated = values.pop("use_sim_time", None)
        found = AgreedParameters(values, None if simulated is None else _SWITCHES[simulated])
        for origin, names in unused.items():
            listed = ", ".join(dict.fromkeys(names))
            found.warnings.append(f"{origin}: the memory nodes do not use {listed}")
        for path in (path for path in self._files if path not in read):
            found.warnings.append(
                f"{path} is not used: it has no section for the memory nodes in {namespace}, "
                "such as `/**`"
            )
        return found


def _options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Those that set parameters and names. ROS checks the others."""
    words, is_for_ros = iter(arguments), False
    for word in words:
        if word in ("--ros-args", "--"):
            is_for_ros = word == "--ros-args"
        elif not is_for_ros:
            raise MemoryLayerError(
                f"unexpected argument {word!r}: a node takes only what follows --ros-args, "
                "such as `--ros-args -p config:=memory.yaml`"
            )
        elif word in _OPTIONS:
            if (text := next(words, None)) is None:
                raise MemoryLayerError(f"{word} needs a value")
            yield _OPTIONS[word], text


def _load(text: str, origin: str) -> Any:
    """Every value stays text, so that the robot 007 is not the robot 7."""
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise MemoryLayerError(f"{origin} is not YAML: {' '.join(str(error).split())}") from None


def _read_file(path: str) -> list[_Parameter]:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise MemoryLayerError(f"cannot read the parameter file {path}: {error.strerror}") from None

    def walk(section: Any, names: list[str]) -> Iterator[_Parameter]:
        if not isinstance(section, dict):
            raise MemoryLayerError(
                f"{path} is not a ROS parameter file: {'.'.join(names) or 'its content'} is not "
                "under a node's `ros__parameters`. If it is a configuration, give it as `config`"
            )
        for key, inner in section.items():
            if key != "ros__parameters" or not names:
                yield from walk(inner, [*names, key])
            elif inner:
                nodes = re.sub("/+", "/", "/".join(names))
                yield from (_Parameter(path, nodes, *pair) for pair in flatten(inner))

    return list(walk(_load(text, path) or {}, []))


def _is_for(parameter: _Parameter, names: set[str], namespace: str) -> bool:
    """As in ROS, except that a bare name also means the node inside a namespace."""
    names = {*names, _PACKAGE}
    if parameter.nodes.lstrip("/") in names:
        return True
    parts = parameter.nodes.strip("/").split("/")
    wildcards = {"**": r"(/\w+)*", "*": r"/\w+"}
    pattern = "".join(wildcards.get(part, f"/{re.escape(part)}") for part in parts)
    return any(re.fullmatch(pattern, resolve(name, namespace)) for name in names)


def _text(parameter: _Parameter) -> str:
    where, value = f"{parameter.origin}: {parameter.name}", parameter.value or ""
    if not isinstance(value, str):
        raise MemoryLayerError(f"{where} must be a single value")
    if parameter.name != "use_sim_time":
        return value
    if value.lower() not in _SWITCHES:
        raise MemoryLayerError(f"{where} is {value!r}: it must be true or false")
    return str(_SWITCHES[value.lower()]).lower()


def _refuse_if_meant_for_us(parameter: _Parameter) -> None:
    """Under a wildcard, an unknown parameter may be for the robot's other nodes."""
    name, root = parameter.name, parameter.name.partition(".")[0]
    if root in Config.model_fields:
        advice = f"put `{root}` in the configuration file, and give that file as `config`"
    elif close := difflib.get_close_matches(root, [*PARAMETERS, *Config.model_fields], 1, 0.85):
        advice = f"did you mean {close[0]}?"
    elif parameter.nodes.endswith("*"):
        return
    else:
        advice = "other settings go in the configuration file"
    raise MemoryLayerError(
        f"{parameter.origin}: {name} is not a parameter of the memory nodes, which have "
        f"{', '.join(PARAMETERS)}; {advice}"
    )


def _agreed(by_node: dict[str, dict[str, str]]) -> dict[str, str]:
    first: dict[str, tuple[str, str]] = {}
    for node, values in by_node.items():
        for name, value in values.items():
            other, known = first.setdefault(name, (node, value))
            if value != known:
                raise MemoryLayerError(
                    f"{name} is {known!r} for {other} and {value!r} for {node}, "
                    "but the memory nodes must agree: give it once"
                )
    return {name: value for name, (_, value) in first.items()}
