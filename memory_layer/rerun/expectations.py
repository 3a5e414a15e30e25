"""What should now happen in a case, and whether it does."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from memory_layer.base.data_dir import BASELINE_FILE
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.units import to_ns
from memory_layer.cases.recording import Recording
from memory_layer.rerun.rerun import Rerun
from memory_layer.rerun.signal_source import turns_of
from memory_layer.signals.conditions import Condition, parse_condition
from memory_layer.signals.feed import SignalFrame
from memory_layer.signals.settings import in_order, unknown_signals
from memory_layer.tasks.step import SOURCE
from memory_layer.timeline.events import DETECTOR, OFF_BASELINE, Event

_FORMS = "`fires NAME`, `silent NAME`, `reaches PHASE` or `always CONDITION`"
_ENDINGS = {"succeeded": "success", "failed": "fail"}


@dataclass(frozen=True)
class Expectation:
    """One thing that should hold in a rerun, such as `fires fall`."""

    verb: str  # fires, silent, reaches or always
    subject: str

    def __str__(self) -> str:
        return f"{self.verb} {self.subject}"

    @property
    def condition(self) -> Condition:
        return parse_condition(self.subject)


def parse_expectation(given: object) -> Expectation:
    if isinstance(given, dict) and len(given) == 1:  # `silent: fall`, in YAML
        given = "{} {}".format(*next(iter(given.items())))
    text = " ".join(str(given).split())
    if found := re.fullmatch(r"(?i)(fires|silent|reaches|always)[ :=] ?(.+)", text):
        expectation = Expectation(found[1].lower(), found[2])
    elif found := re.fullmatch(r"(?i)(\S+?)[ :=](?:stays |is )?(fires|silent)", text):
        expectation = Expectation(found[2].lower(), found[1])
    elif re.search("[<>]|[=!]=", text):
        expectation = Expectation("always", text)
    else:
        raise ValueError(f"{text!r} is not {_FORMS}")
    if expectation.verb == "always":
        parse_condition(expectation.subject)
    return expectation


@dataclass(frozen=True)
class Finding:
    """Whether an expectation held, and why."""

    holds: bool | None  # None if this run can't tell
    text: str


def _occurrences(
    expectation: Expectation, recording: Recording, events: Iterable[Event]
) -> list[Event]:
    name, within = expectation.subject, filter(recording.is_within, events)
    if expectation.verb != "reaches":
        return [event for event in within if event.code == name and event.type in ("alarm", "fail")]
    own = [event for event in within if event.origin != "emit"]
    if name in _ENDINGS:
        return [event for event in own if (event.type, event.scope) == (_ENDINGS[name], "task")]
    return [e for e in own if e.phase == name and (e.type == "start" or e.code == "waiting")]


def _runs(condition: Condition, frame: SignalFrame) -> list[tuple[int, int, bool | None]]:
    turns = itertools.pairwise([*turns_of(condition, frame), (frame.end, None)])
    return [(start, end, truth) for (start, truth), (end, _) in turns]


def observe(
    expectation: Expectation, recording: Recording, events: Sequence[Event], frame: SignalFrame
) -> Finding:
    if expectation.verb != "always":
        found = _occurrences(expectation, recording, events)
        text = f"it happens at {recording.when(found[0]):+.2f} s" if found else "it does not happen"
        return Finding(bool(found) != (expectation.verb == "silent"), text)
    condition = expectation.condition
    runs = _runs(condition, frame)
    for start, end, truth in runs:
        if truth is False and end - start >= to_ns(condition.hold):
            return Finding(
                False, f"it is broken at {round(recording.seconds(start), 2) + 0:+.2f} s"
            )
    if not any(truth for _, _, truth in runs):
        return Finding(None, "its signals have no values")
    return Finding(True, "it is always true")


def _require(name: str, known: Collection[str], what: str) -> None:
    """A misspelt name would stay silent for ever."""
    if name not in known:
        raise MemoryLayerError(f"there is no {what} {name!r}; {choices(name, known)}")


def _why_not_tested(expectation: Expectation, rerun: Rerun) -> str | None:
    setup, name, recording = rerun.setup, expectation.subject, rerun.recording
    phases = [phase for table in setup.tables.values() for phase in table.all_phases.values()]
    if expectation.verb == "reaches":
        known = {each for table in setup.tables.values() for each in table.all_phases}
        known |= {event.phase for event in recording.events if event.phase}
        _require(name, known | set(_ENDINGS), "phase")
        return None
    if expectation.verb == "always":
        for problem in unknown_signals(setup.signals, expectation.condition):
            raise MemoryLayerError(problem)
        return _only_replayed(expectation.condition, rerun)
    if name == OFF_BASELINE and name not in setup.detectors:
        if not (recording.folder / BASELINE_FILE).exists():
            return "the case has no baseline"
        is_anew = rerun.trial.kind == "simulation"
        return None if is_anew else f"{name} is checked again only in a simulation"
    if detector := setup.detectors.get(name):
        empty = (n for n in detector.condition.signals if not len(rerun.frame.samples[n]))
        if unread := [n for n in empty if setup.signals[n].kind != "age"]:
            return f"{unread[0]} has no values"
        is_new = detector != rerun.before.detectors.get(name)
        if rerun.trial.command and not is_new:
            return _only_replayed(detector.condition, rerun)
        return None
    own = {"timeout", "precondition", *(guard.fail for phase in phases for guard in phase.guards)}
    reported = {
        event.code: event
        for event in (*recording.events, *rerun.events)
        if event.code and event.type in ("alarm", "fail") and event.source not in (DETECTOR, SOURCE)
    }
    _require(name, {*own, *reported, *setup.detectors}, "detector, guard or failure code")
    if name in own or (reported[name].origin == "emit" and rerun.output.emitted is not None):
        return None
    return f"{name} was reported by {reported[name].source}, which was only replayed"


def _only_replayed(condition: Condition, rerun: Rerun) -> str | None:
    signals = rerun.setup.signals
    topics = {
        topic for name in in_order(signals, condition.signals) if (topic := signals[name].topic)
    }
    if topics.isdisjoint(rerun.output.topics):
        return f"{', '.join(sorted(topics))} was only replayed"
    return None


def judge(expectation: Expectation, rerun: Rerun) -> Finding:
    recording = rerun.recording
    if reason := _why_not_tested(expectation, rerun):
        return Finding(None, reason)
    finding = observe(expectation, recording, rerun.events, rerun.frame)
    detectors = (*rerun.setup.detectors, OFF_BASELINE)
    about_tasks = expectation.verb != "always" and expectation.subject not in detectors
    if about_tasks and not _occurrences(expectation, recording, rerun.events):
        return _if_absent(expectation, rerun) or finding
    return finding


def _if_absent(expectation: Expectation, rerun: Rerun) -> Finding | None:
    """What did not happen may only have had no chance to."""
    recording, stop = rerun.recording, next(iter(rerun.run.stops), None)
    guards = [
        (name, guard.condition)
        for table in rerun.setup.tables.values()
        for name, phase in table.all_phases.items()
        for guard in phase.guards
        if guard.fail == expectation.subject and expectation.verb != "reaches"
    ]
    tried = {event.phase for event in rerun.events if event.attempt and recording.is_within(event)}
    tried |= {task["phase"] for task in recording.opening.tasks if task["attempt"]}
    if guards and tried.isdisjoint(name for name, _ in guards):
        return Finding(None, f"{guards[0][0]} is never attempted, so its guard is never checked")
    if stop is None:
        return None
    if not guards:
        return Finding(None, f"the task stops at {stop.time:+.2f} s: {stop.reason}")
    for phase, condition in guards:  # the signals go on, and so can be asked
        for start, end, truth in _runs(condition, rerun.frame):
            due = start + to_ns(condition.hold)
            if truth and due < end and recording.seconds(end) > stop.time:
                text = (
                    f"after the task stops, the guard's condition holds at "
                    f"{recording.seconds(due):+.2f} s"
                )
                return Finding(expectation.verb == "fires" if phase == stop.phase else None, text)
    return None
