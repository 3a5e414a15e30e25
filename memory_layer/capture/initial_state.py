"""Working out the state at the start of a capture's window."""

from collections.abc import Iterable, Mapping

from memory_layer.base.clock import Moment
from memory_layer.base.units import NS
from memory_layer.capture.detectors import Detectors
from memory_layer.cases.opening import Opening, StoredSamples
from memory_layer.ring.reader import Ring
from memory_layer.signals.condition_set import ConditionSet
from memory_layer.signals.condition_tracker import ConditionTracker
from memory_layer.signals.conditions import Condition
from memory_layer.signals.settings import Signal


def find_opening(
    ring: Ring,
    signals: Mapping[str, Signal],
    live: Detectors,
    conditions: Iterable[Condition],
    start: Moment,
) -> Opening:
    """From the live detectors' last checkpoint before a moment, and the ring from there on."""
    trackers = {
        ("detectors", name): ConditionTracker(d.condition, d.rearm)
        for name, d in live.detectors.items()
    }
    trackers |= {
        ("conditions", str(condition)): ConditionTracker(condition) for condition in conditions
    }
    condition_set = ConditionSet(ring, signals, trackers, also=signals)
    checkpoint = live.checkpoint_before(start)
    condition_set.rewind(
        start.epoch, (checkpoint.time if checkpoint else start.time) - condition_set.warm_up - NS
    )
    if checkpoint:
        list(condition_set.advance(start.at(checkpoint.time)))
        condition_set.feed.restore(checkpoint.signals)
        for name, state in checkpoint.detectors.items():
            trackers["detectors", name].restore(state)
    list(condition_set.advance(start.at(start.time - 2)))
    last = condition_set.feed.advance(start.at(start.time - 1))
    opening = Opening(time=start.time, blind=list(last.blind))
    for (kind, name), tracker in trackers.items():
        tracker.feed(last)
        getattr(opening, kind)[name] = tracker.state()
    for name, parts in condition_set.feed.state().items():
        opening.signals[name] = {
            key: StoredSamples(times=s.times.tolist(), values=s.values.tolist(), labels=s.labels)
            for key, s in parts.items()
        }
    return opening
