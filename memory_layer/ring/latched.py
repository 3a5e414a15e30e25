"""The messages of a latched topic that every case must open with, however old they are."""

from collections import Counter

from memory_layer.ring.segment import Batch

MAX_MESSAGES = 128
MAX_BYTES = 8_000_000


_STREAMING_RATE = 20  # messages a second


def is_always_latched(topic: str) -> bool:
    return topic.endswith(("tf_static", "robot_description"))


def may_be_a_stream(topic: str) -> bool:
    return "static" not in topic and not is_always_latched(topic)


def is_stream(topic: str, rate: float) -> bool:
    """Some drivers latch a fast topic. Every window has it anyway, so it need not be kept."""
    return rate >= _STREAMING_RATE and may_be_a_stream(topic)


class Latched:
    """A bounded set of distinct messages, oldest first, each with when it was last heard."""

    def __init__(self) -> None:
        self._heard: dict[bytes, tuple[str, int, int]] = {}

    def add(self, epoch: str, batch: Batch) -> None:
        for time, sent, message in batch.timed():
            self._heard.pop(message, None)
            self._heard[message] = (epoch, time, sent)
            while len(self._heard) > MAX_MESSAGES or (
                len(self._heard) > 1 and sum(map(len, self._heard)) > MAX_BYTES
            ):
                self._drop_one()

    def _drop_one(self) -> None:
        # Messages don't name their publisher, but one that keeps republishing tends to repeat a
        # length. Thinning the commonest length spares the publisher that spoke only once.
        commonest = Counter(map(len, self._heard)).most_common(1)[0][0]
        del self._heard[next(message for message in self._heard if len(message) == commonest)]

    def batch(self, epoch: str, older: int) -> Batch:
        """The set as seen from `epoch`: messages of other epochs get the time `older`."""
        heard = self._heard.values()
        times = [time if its_epoch == epoch else older for its_epoch, time, _ in heard]
        return Batch.of(list(self._heard), times, [sent for _, _, sent in heard])
