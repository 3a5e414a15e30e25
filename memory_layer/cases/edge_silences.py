"""Steady topics that are silent at a window's start or end, where no later message shows a loss."""

from memory_layer.cases.manifest import Gap, GapReason, Manifest, TopicReport

_FEWEST = 20  # messages, to know a rate
_SHORTEST, _UNUSUAL = 0.5, 5  # seconds; and times its longest silence between two messages


def _recorded(case: Manifest) -> tuple[float, float]:
    """The window, without the gaps at its two ends."""
    start, end = case.window.start, case.window.end
    for gap in case.gaps:
        start = gap.end if gap.start <= start else start
    for gap in reversed(case.gaps):
        end = gap.start if gap.end >= end else end
    return start, end


def with_edge_silences(case: Manifest) -> Manifest:
    """Each gets a warning. With no sequence numbers, one at the end is also an estimated gap."""
    (start, end), warnings, topics = _recorded(case), list(case.warnings), []
    for topic in case.topics:
        is_steady = topic.role == "state" and topic.messages >= _FEWEST and not topic.gaps
        if is_steady and topic.first is not None and topic.last is not None:
            least = max(_SHORTEST, _UNUSUAL * topic.longest_silence)
            if topic.first - start > least:
                warnings.append(f"{topic.name} is silent for the first {topic.first - start:.1f} s")
            if end - topic.last > least:
                warnings.append(f"{topic.name} is silent for the last {end - topic.last:.1f} s")
                topic = _with_estimated_end(topic, topic.last, end)
        topics.append(topic)
    return case.model_copy(update={"warnings": warnings, "topics": topics})


def _with_estimated_end(topic: TopicReport, last: float, end: float) -> TopicReport:
    if topic.lost_is == "exact" or not topic.seconds_held:
        return topic
    lost = (topic.lost or 0) + round((end - last) * topic.messages / topic.seconds_held)
    gap = Gap(start=last, end=end, reason=GapReason.ESTIMATED)
    return topic.model_copy(update={"lost": lost, "lost_is": "estimated", "gaps": [gap]})
