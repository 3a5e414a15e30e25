"""The verdict on a case: what failed, what changed first, and which module is likely to blame."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from memory_layer.cases.recording import Recording
from memory_layer.cases.traces import longest_step, traces_of
from memory_layer.diagnosis import evidence
from memory_layer.diagnosis.changes import find_changes, usual_until
from memory_layer.diagnosis.last_success import since_success

_CHANGES_SHOWN = 5
_REPLAY = {
    "perception": "log",
    "planning": "log",
    "control": "simulation",
    "actuator": "on_site",
    "external": "on_site",
}


class Diagnosis:
    """It comes from fixed rules, which say where to look first. It proves nothing."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.traces = traces_of(recording)
        self.changes, self.scores = find_changes(recording, self.traces)
        self.differences = since_success(recording)
        found = [
            *evidence.from_dropouts(recording, self.changes),
            *evidence.from_motion(recording, self.changes, self.traces),
            *evidence.from_events(recording),
            *evidence.from_the_retry(recording),
            *evidence.from_differences(self.differences or []),
        ]
        totals: Counter[str] = Counter()
        for item in found:
            totals[item.module] += item.weight  # type: ignore[assignment]
        ranked = [*totals.most_common(2), (None, 0), (None, 0)]
        self.module: str | None = ranked[0][0]
        self.thin = ranked[0][1] < evidence.FAIR or ranked[0][1] - ranked[1][1] < evidence.WEAK
        self.evidence = sorted(found, key=lambda item: (item.module != self.module, -item.weight))

    @property
    def sentence(self) -> str:
        if self.module is None:
            return "unknown: nothing in this case points to a module"
        return f"perhaps {self.module}, but the evidence is thin" if self.thin else self.module

    @property
    def if_no_change(self) -> str:
        if self.recording.is_cut_off or not self.traces:
            return (
                "unknown: the signals can't all be read"
                if self.recording.is_cut_off
                else "unknown: there are no signals"
            )
        return "no signal left its usual range before the trigger"

    def caveats(self) -> Iterator[str]:
        case, traces = self.recording.manifest, self.traces
        yield from self.recording.problems
        if not traces:
            yield "the case has no signals"
        elif usual_until(self.recording) > -0.25:
            yield "too little was recorded before the trigger to know what is usual"
        elif all(longest_step(trace.times) > 2 for trace in traces):
            yield "the signals have too few samples a second to show what changed first"
        if any(t.group == "joint" for t in traces) and not any(t.command for t in traces):
            yield "with no joint commands recorded, a policy's fault looks like an actuator's"
        if case.cut_short:
            yield f"the case was cut short: {case.cut_short}"
        alike: dict[str, list[str]] = {}
        for name, gap in case.all_gaps():
            span = f"{gap.start - case.time:+.1f} s to {gap.end - case.time:+.1f} s"
            alike.setdefault(f"a gap from {span}: {gap.reason}", []).append(name or "the case")
        for text, names in alike.items():
            yield f"{', '.join(names)} {'have' if names[1:] else 'has'} {text}"
        yield from (
            f"{topic.name} lost {topic.lost} messages" for topic in case.topics if topic.lost
        )

    def suggested_labels(self) -> dict[str, str | None]:
        trigger, severity = self.recording.manifest.trigger, "task_failed"
        goes_on = trigger.origin != "emit" and trigger.data.get("next") in ("retry", "rollback")
        if trigger.scope in ("stop", "degraded"):
            severity = "safety_degraded"
        elif goes_on or trigger.type not in ("fail", "abort"):
            severity = "cycle_time"
        cause = None if self.thin else self.module
        return {"cause": cause, "severity": severity, "replay": _REPLAY.get(cause or "")}

    def summary(self) -> dict[str, Any]:
        """Times are seconds after the trigger."""
        case = self.recording.manifest
        return {
            "failed": case.trigger.headline(),
            "phase": case.trigger.phase,
            "changes": [
                {"name": change.name, "time": round(change.time, 4), "text": change.text}
                for change in self.changes[:_CHANGES_SHOWN]
            ],
            "module": self.module,
            "thin": self.thin,
            "evidence": list(map(asdict, self.evidence)),
            "caveats": list(self.caveats()),
            "since_last_success": self.differences,
            "suggested_labels": self.suggested_labels(),
        }
