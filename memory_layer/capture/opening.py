"""Working out the state at the start of a capture's window."""

from collections.abc import Iterable, Mapping

from memory_layer.base.clock import Moment
from memory_layer.base.units import NS
from memory_layer.capture.detectors import Detectors
from memory_layer.cases.opening import Opening, StoredSamples
from memory_layer.ring.reader import Ring
from memory_layer.signals.condition_set import Watch
from memory_layer.signals.condition_tracker import Watcher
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
    watchers = {
        ("detectors", name): Watcher(d.condition, d.rearm) for name, d in live.detectors.items()
    }
    watchers |= {("conditions", str(condition)): Watcher(condition) for condition in conditions}
    watch = Watch(ring, signals, watchers, also=signals)
    checkpoint = live.checkpoint_before(start)
    watch.rewind(start.epoch, (checkpoint.time if checkpoint else start.time) - watch.warm_up - NS)
    if checkpoint:
        list(watch.advance(start.at(checkpoint.time)))
        watch.feed.restore(checkpoint.signals)
        for name, state in checkpoint.detectors.items():
            watchers["detectors", name].restore(state)
    list(watch.advance(start.at(start.time - 2)))
    last = watch.feed.advance(start.at(start.time - 1))
    opening = Opening(time=start.time, blind=list(last.blind))
    for (kind, name), watcher in watchers.items():
        watcher.feed(last)
        getattr(opening, kind)[name] = watcher.state()
    for name, parts in watch.feed.state().items():
        opening.signals[name] = {
            key: StoredSamples(times=s.times.tolist(), values=s.values.tolist(), labels=s.labels)
            for key, s in parts.items()
        }
    return opening
