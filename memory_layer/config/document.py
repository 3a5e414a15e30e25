"""Reading a YAML file that a person wrote, so that every problem can be given its line.

Each scalar stays text until the setting that it belongs to says what it is. So a phase called `on`
is not a boolean, and the version `1.10` is not the number 1.1.
"""

import codecs
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.settings import Location, Settings
from memory_layer.base.text import shorten

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # with every alias written out
MAX_DEPTH = 32
_S = TypeVar("_S", bound=Settings)
_EXPECTED = {
    "model_type": "expected keys with values, such as {key: value}",
    "dict_type": "expected keys with values, such as {key: value}",
    "list_type": "expected a list",
    "string_type": "expected one word or line",
    "path_type": "expected a path",
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
    "int_parsing": "expected a whole number",
    "int_from_float": "expected a whole number",
    "float_parsing": "expected a number",
    "float_type": "expected a number",
}


@dataclass(frozen=True)
class Problem:
    """One mistake in a file, with its line."""

    file: Path
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.message}"


class ConfigError(MemoryLayerError):
    """All the problems that were found in a configuration."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


class Document:
    """A YAML file that knows the line of each of its values."""

    def __init__(self, path: Path, texts: dict[str, str] | None = None) -> None:
        """A file that is in `texts` is not read again. Any other is added to it."""
        self.path = path
        texts = {} if texts is None else texts
        self._lines: dict[Location, int] = {}
        self._values = 0
        if str(path) not in texts:
            texts[str(path)] = self._read()
        text = texts[str(path)].replace("\xa0", " ")  # a no-break space, as pasted from a web page
        try:
            node = yaml.compose(text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise self._error(line, "this line has a control character") from None
        except RecursionError:
            raise self._error(None, f"it is nested deeper than the limit of {MAX_DEPTH}") from None
        self.value = None if node is None else self._convert(node, ())

    def _error(self, line: int | None, message: str) -> ConfigError:
        return ConfigError([Problem(self.path, line, message)])

    def _read(self) -> str:
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise self._error(None, f"cannot read it: {error.strerror}") from None
        if len(content) > MAX_BYTES:
            raise self._error(None, f"it is larger than the limit of {MAX_BYTES} bytes")
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            return content.decode("utf-16" if wide else "utf-8-sig")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise self._error(line, "this is not UTF-8 text: save the file as UTF-8") from None

    def _syntax_error(self, error: yaml.MarkedYAMLError, text: str) -> ConfigError:
        mark = error.problem_mark or error.context_mark
        if mark and text[mark.index : mark.index + 1] == "\t":
            return self._error(mark.line + 1, "this line has a tab: YAML takes only spaces")
        message = f"not valid YAML: {error.problem}"
        if error.context and error.context_mark:
            message += f" ({error.context} on line {error.context_mark.line + 1})"
        line = text.splitlines()[mark.line : mark.line + 1] if mark else []
        up_to_mark = line[0][: mark.column + 1] if line and mark else ""
        if up_to_mark.endswith(("[", "*", ":")) or (line and "alias" in message):
            message += "; put quotes around a value that has [, : or a leading *"
        return self._error(mark.line + 1 if mark else None, message)

    def _convert(self, node: yaml.Node, at: Location) -> Any:
        line = node.start_mark.line + 1
        self._lines.setdefault(at, line)
        self._values += 1
        if len(at) > MAX_DEPTH:
            raise self._error(line, f"it is nested deeper than the limit of {MAX_DEPTH}")
        if self._values > MAX_VALUES:
            raise self._error(line, f"it has more values than the limit of {MAX_VALUES}")
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise self._error(line, f"the YAML tag {node.tag} is not supported")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*at, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, at)
        return None if node.tag.endswith(":null") else node.value

    def _convert_mapping(self, node: yaml.MappingNode, at: Location) -> Json:
        own: Json = {}
        merged: Json = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(line, "a key must be a word")
            if key.value in own:
                first = self._lines[(*at, key.value)]
                raise self._error(line, f"duplicate key {key.value!r}, first given on line {first}")
            self._lines[(*at, key.value)] = line
            converted = self._convert(value, (*at, key.value))
            if key.tag.endswith(":merge"):
                for part in converted if isinstance(converted, list) else [converted]:
                    if not isinstance(part, dict):
                        raise self._error(line, "`<<` takes keys with values")
                    merged = {**part, **merged}
            else:
                own[key.value] = converted
        return {**merged, **own}

    def problem(self, at: Location, message: str) -> Problem:
        """A problem at a key, or at the nearest one above it that the file has."""
        # A single value may stand for a list of one, so an index may be absent.
        found: Location = ()
        for part in at:
            if (*found, part) in self._lines:
                found = (*found, part)
            elif not isinstance(part, int):
                break
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in found)
        prefix = f"{shorten(name.lstrip('.'), 120)}: " if name else ""
        return Problem(self.path, self._lines.get(found, 1), prefix + message)

    def parse(self, model: type[_S]) -> _S:
        try:
            return model.model_validate(self.value, context={"folder": self.path.parent})
        except ValidationError as error:
            problems = [problem for each in error.errors() for problem in self._explain(each)]
        raise ConfigError(sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))

    def _explain(self, error: Any) -> list[Problem]:
        at, kind = error["loc"], error["type"]
        if kind == "located":
            return [self.problem((*at, *below), text) for below, text in error["ctx"]["found"]]
        if kind == "extra_forbidden":
            message = error["input"]
        elif kind == "missing":
            message = f"`{at[-1]}` is missing"
        elif kind == "value_error":
            message = error["msg"].removeprefix("Value error, ")
        else:
            expected = _EXPECTED.get(kind) or error["msg"].replace("Input should be", "expected")
            given = "nothing" if error["input"] is None else shorten(repr(error["input"]), 60)
            message = f"{expected}, but found {given}"
        return [self.problem(at, message)]
