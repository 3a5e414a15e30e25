"""A configuration file with its profile and its task tables, checked against each other."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from memory_layer.base.errors import choices
from memory_layer.config.document import ConfigError, Document, Problem
from memory_layer.config.model import Config
from memory_layer.config.profiles import find_profile
from memory_layer.signals.settings import Signal, broken_links, unknown_signals
from memory_layer.tasks.table import Table

Texts = dict[str, str]
"""The files that have been read, by path."""

_BY_NAME = ("signals", "detectors")
_FROM_A_PROFILE = {"topics", "discover", "triggers", *_BY_NAME}


def is_table(document: Document) -> bool:
    return isinstance(document.value, dict) and bool({"task", "phases"} & set(document.value))


def load_config(path: Path, texts: Texts | None = None) -> tuple[Config, dict[str, Table]]:
    """Raises ConfigError, with all the problems that can be found before those are fixed."""
    texts = {} if texts is None else texts
    document = Document(path, texts)
    if is_table(document):
        message = "this is a task table: list it under `tasks` in a configuration file"
        raise ConfigError([Problem(path, None, message)])
    own = document.parse(Config)
    config, profile = _with_profile(own, document, texts)
    signals = {name: signal for name, signal in config.signals.items() if signal}
    located = [(("signals", *at), message) for at, message in broken_links(signals)]
    for at, condition in config.conditions():
        located += [(at, message) for message in unknown_signals(signals, condition)]
    problems = []
    for at, message in located:
        is_profiles = at[0] in _BY_NAME and at[1] not in getattr(own, str(at[0]))
        problems.append((profile if is_profiles else document).problem(at, message))
    tables: dict[str, Table] = {}
    for index, table_path in enumerate(config.tasks):
        if str(table_path) in texts or table_path.is_file():
            problems += _add_table(table_path, signals, tables, texts)
        else:
            problems.append(document.problem(("tasks", index), f"there is no file {table_path}"))
    if problems:
        raise ConfigError(problems)
    return config, tables


def _add_table(
    path: Path, signals: Mapping[str, Signal], tables: dict[str, Table], texts: Texts
) -> Iterator[Problem]:
    try:
        table, problems = load_table(path, signals, texts)
    except ConfigError as error:
        yield from error.problems
        return
    if tables.setdefault(table.task, table) is not table:
        yield Document(path).problem(("task",), f"another table is also called {table.task!r}")
    yield from problems


def load_table(
    path: Path, signals: Mapping[str, Signal], texts: Texts | None = None
) -> tuple[Table, list[Problem]]:
    """With its uses of signals that don't exist."""
    document = Document(path, texts)
    table = document.parse(Table)
    return table, [
        document.problem(at, message)
        for at, condition in table.conditions()
        for message in unknown_signals(signals, condition)
    ]


def _with_profile(own: Config, document: Document, texts: Texts) -> tuple[Config, Document]:
    """The file's own entries come first, and replace the profile's of the same name."""
    source, base = document, Config()
    if own.profile:
        try:
            source = Document(find_profile(own.profile, document.path.parent, texts), texts)
        except ValueError as error:
            raise ConfigError([document.problem(("profile",), str(error))]) from None
        base = source.parse(Config)
    problems = [
        source.problem((key,), f"a profile can have only {', '.join(sorted(_FROM_A_PROFILE))}")
        for key in base.model_fields_set - _FROM_A_PROFILE
    ]
    used = {signal.topic for signal in base.signals.values() if signal and signal.topic}
    used |= {rule.name for rule in base.topics}
    wanted = {old.strip("/"): new for old, new in own.remap.items()}
    remap = {name: wanted[name.strip("/")] for name in used if name.strip("/") in wanted}
    for old in own.remap:
        if old.strip("/") not in {name.strip("/") for name in used}:
            message = f"the profile has no such topic; {choices(old, used)}"
            problems.append(document.problem(("remap", old), message))
    for key in _BY_NAME:
        for name, entry in getattr(own, key).items():
            if entry is None and name not in getattr(base, key):
                hint = choices(name, getattr(base, key))
                message = f"it is empty or off, and no profile has it; {hint}"
                problems.append(document.problem((key, name), message))
    if problems:
        raise ConfigError(problems)
    signals = {
        name: signal
        and signal.model_copy(update={"topic": remap.get(signal.topic or "", signal.topic)})
        for name, signal in base.signals.items()
    }
    topics = [
        rule.model_copy(update={"name": remap.get(rule.name, rule.name)}) for rule in base.topics
    ]
    merged = {
        "topics": [*own.topics, *topics],
        "discover": base.discover if own.discover is None else own.discover,
        "triggers": [*own.triggers, *base.triggers],
        "signals": signals | own.signals,
        "detectors": base.detectors | own.detectors,
    }
    return own.model_copy(update=merged), source


def check_file(path: Path) -> tuple[list[Table], list[str]]:
    """A configuration's tables, or the one in a table's file; and warnings. Raises ConfigError."""
    document = Document(path)
    if is_table(document):
        table = document.parse(Table)
        unchecked = "its signals are checked only with the configuration that lists it"
        return [table], [unchecked] if any(table.conditions()) else []
    config, tables = load_config(path)
    wanted = (*config.provenance.git, *config.provenance.files)
    return list(tables.values()), [f"provenance: there is no {p}" for p in wanted if not p.exists()]
