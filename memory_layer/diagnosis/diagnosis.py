"""From a case's changes and events to the verdict on it."""

from collections.abc import Iterator, Sequence

from memory_layer.base.text import counted, some_of
from memory_layer.cases.differences import Difference, differences, flat_provenance
from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import left_out, longest_step, traces_of
from memory_layer.diagnosis import evidence
from memory_layer.diagnosis.breaks import Break
from memory_layer.diagnosis.case_check import CaseCheck
from memory_layer.diagnosis.changes import find_changes, usual_until
from memory_layer.diagnosis.evidence import Evidence
from memory_layer.diagnosis.grid import MOST_JOINTS
from memory_layer.diagnosis.regression import find_regression
from memory_layer.diagnosis.relations.relation import Module
from memory_layer.diagnosis.verdict import BrokenRelation, FirstChange, SuggestedLabels, Verdict
from memory_layer.timeline.events import Event

_CHANGES_SHOWN = 5

_REPLAY = {
    "perception": "log",
    "planning": "log",
    "control": "simulation",
    "actuator": "on_site",
    "external": "on_site",
}


class Diagnosis:
    """The analysis behind a `verdict`."""

    def __init__(self, recording: Recording) -> None:
        self.recording, case = recording, recording.manifest
        self.traces = traces_of(recording)
        self.changes, self.scores = find_changes(recording, self.traces)
        self.check = CaseCheck(recording)
        regression = find_regression(case.software_periods)
        since_success = None
        if case.last_success:
            now = flat_provenance(case.provenance, recording.own_attempt)
            since_success = differences(case.last_success.unmasked, now)
        found = [
            *evidence.from_relations(self.check),
            *evidence.from_dropouts(recording, self.changes, self.check),
            *evidence.from_events(recording),
            *evidence.from_regression(regression),
        ]
        if regression is None:  # otherwise a retry's own change of an input only made up for it
            found += evidence.from_the_retry(recording)
            found += evidence.from_differences(self._unexplained(since_success or []))
        module, is_weak = _likeliest(found)
        found.sort(key=lambda item: (item.module != module, -item.weight))
        main = found[0] if module else None
        self.verdict = Verdict(
            failed=case.trigger.headline(),
            phase=case.trigger.phase,
            module=module,
            thin=is_weak,
            joint=main.joint if main else None,
            onset=main.onset if main else None,
            relation=main.relation if main else None,
            finding=f"{main.text[:1].upper()}{main.text[1:]}." if main else None,
            evidence=found,
            consequences=_in_words(self.check.blame.consequences if self.check.blame else []),
            other_breaks=_in_words(self.check.other_breaks),
            held=self.check.held,
            unchecked=self.check.unchecked,
            baseline=self.check.baseline.learnt_from,
            regression=regression,
            changes=[
                FirstChange(name=change.name, time=round(change.time, 4), text=change.text)
                for change in self.changes[:_CHANGES_SHOWN]
            ],
            caveats=list(self._caveats()),
            since_last_success=since_success,
            suggested_labels=_suggested_labels(case.trigger, None if is_weak else module),
        )

    def _unexplained(self, since_success: Sequence[Difference]) -> list[Difference]:
        """A retry changes its inputs because of a failure, so those are no cause of one."""
        own, last = self.recording.own_attempt, self.recording.manifest.last_success
        has_a_retry = any(each and each.number > 1 for each in (own, last))
        return [each for each in since_success if not (has_a_retry and each.kind == "input")]

    @property
    def if_no_change(self) -> str:
        if self.recording.is_cut_off:
            return "unknown: the signals can't all be read"
        if not self.traces:
            return "unknown: there are no signals"
        return "no signal left its usual range before the trigger"

    def _joint_caveats(self) -> Iterator[str]:
        joints = [t for t in self.traces if t.group == "joint" and not t.channel.is_command]
        if joints and not any(trace.command for trace in joints):
            commands = [t for t in self.traces if t.channel.is_command and t.column.isdigit()]
            if commands:
                yield (
                    f"the commands on {commands[0].channel.topic} can't be matched to joints: "
                    "read them as the signal joint_position_command, and give it their `names`"
                )
            else:
                yield "with no joint commands recorded, a policy's fault looks like an actuator's"
        checked = self.check.baseline.layout.joints
        measured = (t.column for t in joints if t.channel.quantity == "position")
        others = [n for n in dict.fromkeys(measured) if n and not n.isdigit() and n not in checked]
        if checked and others:
            cause = "the baseline lacks them, or only another topic has them"
            if len(checked) == MOST_JOINTS:
                cause = f"the limit is {MOST_JOINTS} joints"
            yield f"no relation was checked for {some_of(others)}: {cause}"

    def _caveats(self) -> Iterator[str]:
        case, traces = self.recording.manifest, self.traces
        yield from self.recording.problems
        if not traces:
            yield "the case has no signals"
        elif usual_until(self.recording) > -0.25:
            yield "too little was recorded before the trigger to know what is usual"
        elif self.check.is_too_coarse or all(longest_step(t.times) > 2 for t in traces):
            yield "the signals have too few samples a second to show what changed first"
        yield from self._joint_caveats()
        yield from left_out(self.recording)
        bag, whole = self.recording.bag, self.recording.whole_bag
        if (whole.start, whole.end) != (bag.start, bag.end):
            start, end = map(self.recording.seconds, (whole.start, whole.end))
            yield (
                f"the case is long, so only {start:+.0f} s to {end:+.0f} s was analysed; "
                "outside that, plots have fewer samples, with each signal's highs and lows"
            )
        if missing := self.check.gap:
            yield (
                f"data is missing from {missing[0]:+.2f} s to {missing[1]:+.2f} s, just before "
                "the blamed relation broke: the fault may have begun there"
            )
        if case.cut_short:
            yield f"the case was cut short: {case.cut_short}"
        alike: dict[str, list[str]] = {}
        for name, gap in case.all_gaps():
            span = f"{gap.start - case.time:+.1f} s to {gap.end - case.time:+.1f} s"
            alike.setdefault(f"a gap from {span}: {gap.explanation}", []).append(name or "the case")
        for text, names in alike.items():
            yield f"{', '.join(names)} {'have' if names[1:] else 'has'} {text}"
        for topic in (topic for topic in case.topics if topic.lost):
            about = "" if topic.lost_is == "exact" else "about "
            yield f"{topic.name} lost {about}{counted(topic.lost or 0, 'message')}"
        yield from self.check.caveats
        if self.check.is_of_lead_up and self.check.checked:
            yield (
                "the case has no baseline, so one was learnt from the start of this case, and "
                "the evidence is weaker: see `memory-layer baseline learn`"
            )


def _in_words(breaks: Sequence[Break]) -> list[BrokenRelation]:
    return [
        BrokenRelation(relation=each.relation.id, time=round(each.start, 2), text=each.text)
        for each in breaks
    ]


def _likeliest(found: Sequence[Evidence]) -> tuple[Module | None, bool]:
    """The module with the most evidence, and whether that is too little to act on."""
    totals: dict[Module | None, float] = {}
    for item in (item for item in found if item.weight):
        totals[item.module] = totals.get(item.module, 0) + item.weight
    best, second, *_ = [*sorted(totals.values(), reverse=True), 0, 0]
    module = max(totals, key=totals.__getitem__, default=None)
    return module, best < evidence.FAIR or best - second < evidence.WEAK


def _suggested_labels(trigger: Event, cause: Module | None) -> SuggestedLabels:
    severity = "task_failed"
    goes_on = trigger.origin != "emit" and trigger.data.get("next") in ("retry", "rollback")
    if trigger.scope in ("stop", "degraded"):
        severity = "safety_degraded"
    elif goes_on or trigger.type not in ("fail", "abort"):
        severity = "cycle_time"
    return SuggestedLabels(cause=cause, severity=severity, replay=_REPLAY.get(cause or ""))
