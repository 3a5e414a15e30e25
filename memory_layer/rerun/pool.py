"""The regression pool: a plain folder of cases, each with an `expect.yaml`."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree

import yaml
from pydantic import BeforeValidator, Field, PlainValidator

from memory_layer.base import files
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.settings import Settings, as_list
from memory_layer.base.text import printable
from memory_layer.cases import labels
from memory_layer.cases.importing import copy_case
from memory_layer.cases.recording import Recording
from memory_layer.config.document import Document
from memory_layer.rerun.expectations import Expectation, judge, observe, parse_expectation
from memory_layer.rerun.rerun import Rerun
from memory_layer.rerun.trial import ProgramOutput, Trial

FORMAT = 1


class PoolEntry(Settings):
    """The content of a case's `expect.yaml`."""

    format: int = FORMAT
    expect: Annotated[
        list[Annotated[Expectation, PlainValidator(parse_expectation)]],
        BeforeValidator(as_list),
        Field(min_length=1),
    ]
    known_failure: bool = False


def read_entry(case: Path) -> PoolEntry:
    entry = Document(case / "expect.yaml").parse(PoolEntry)
    files.check_format(entry.format, FORMAT, case / "expect.yaml")
    return entry


def members(pool: Path) -> list[Path]:
    if not (found := [pool / name for name in files.names_in(pool) if (pool / name).is_dir()]):
        raise MemoryLayerError(f"the pool {pool} has no cases: `memory-layer pool add` adds one")
    return found


def unknown_names(case: Path, expectations: Sequence[Expectation]) -> Iterator[str]:
    """Those that the case's own configuration lacks. A later one may have them."""
    own = Rerun(Recording(case), Trial(), ProgramOutput())
    for expectation in expectations:
        try:
            judge(expectation, own)
        except MemoryLayerError as error:
            yield str(error)


def add(
    case: Path, pool: Path, expectations: Sequence[Expectation], *, known_failure: bool
) -> Path:
    """A case that is there already gets these expectations beside its own."""
    pool.mkdir(parents=True, exist_ok=True)
    copy, _ = copy_case(case, pool)
    earlier = read_entry(copy).expect if (copy / "expect.yaml").exists() else []
    expect = list(dict.fromkeys(map(str, [*earlier, *expectations])))
    entry = {"format": FORMAT, "expect": expect, "known_failure": known_failure}
    text = yaml.safe_dump(entry, sort_keys=False, allow_unicode=True)
    files.replace(copy / "expect.yaml", text.encode(), durable=True)
    labels.pin(copy)
    with contextlib.suppress(OSError):  # the pool has its own copy
        labels.pin(case)
    return copy


class CheckState(str, Enum):
    """How an expectation stands. The values are what `regress` prints."""

    FIXED = "fixed"
    PASSING = "passing"
    STILL_FAILING = "still failing"
    NEWLY_BROKEN = "newly broken"
    INCONCLUSIVE = "inconclusive"
    ERROR = "error"

    @classmethod
    def of(cls, *, held: bool | None, holds: bool | None) -> "CheckState":
        if holds is None:
            return cls.INCONCLUSIVE
        if holds:
            return cls.PASSING if held else cls.FIXED
        return cls.NEWLY_BROKEN if held else cls.STILL_FAILING


@dataclass(frozen=True)
class ExpectationResult:
    """One expectation of one case, in a rerun."""

    case: str
    expect: str
    state: CheckState
    detail: str
    regression: bool = True


def check(
    case: Path, run: Callable[[Recording], Rerun], *, strict: bool = False
) -> list[ExpectationResult]:
    """Each expectation, as the recording met it and as a rerun does."""
    try:
        entry, recording = read_entry(case), Recording(case)
        if recording.bag and recording.problems:
            raise MemoryLayerError("; ".join(recording.problems))
        rerun = run(recording)
    except (MemoryLayerError, OSError) as error:
        return [
            ExpectationResult(case.name, "rerun", CheckState.ERROR, str(error).replace("\n", "; "))
        ]
    results, recorded = [], recording.read(rerun.setup.signals)
    for expectation in entry.expect:
        try:
            now = judge(expectation, rerun)
        except MemoryLayerError as error:
            results.append(
                ExpectationResult(case.name, str(expectation), CheckState.ERROR, str(error))
            )
            continue
        held = observe(expectation, recording, recording.events, recorded).holds
        state = CheckState.of(held=held, holds=now.holds)
        regression = {
            CheckState.NEWLY_BROKEN: True,
            CheckState.STILL_FAILING: not entry.known_failure,
            CheckState.INCONCLUSIVE: strict,
        }.get(state, False)
        results.append(ExpectationResult(case.name, str(expectation), state, now.text, regression))
    return results


def junit(results: Sequence[ExpectationResult]) -> bytes:
    def tag(result: ExpectationResult) -> str | None:
        if result.regression:
            return "error" if result.state is CheckState.ERROR else "failure"
        return None if result.state in (CheckState.FIXED, CheckState.PASSING) else "skipped"

    tags = list(map(tag, results))
    counts = {"tests": len(tags), "failures": tags.count("failure")}
    counts |= {"errors": tags.count("error"), "skipped": tags.count("skipped")}
    root = ElementTree.Element("testsuites")
    attributes = {"name": "memory_layer"} | {key: str(count) for key, count in counts.items()}
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    for result, kind in zip(results, tags, strict=True):
        test = ElementTree.SubElement(
            suite, "testcase", classname=printable(result.case), name=printable(result.expect)
        )
        said = printable(f"{result.state.value}: {result.detail}")
        ElementTree.SubElement(
            test, kind or "system-out", {"message": said} if kind else {}
        ).text = said
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
