"""Messages on their way into the ring. Nothing is copied until it is known which are kept.

These are plain lists. For the few dozen messages of one drain, NumPy costs twice as much.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from memory_layer.ring.segment import Batch


@dataclass(slots=True)
class Messages:
    """Consecutive messages of one topic, with an item in each list for each."""

    contents: Sequence[bytes]
    times: Sequence[int]  # ns on the window's clock
    sent: Sequence[int]  # ns on the publisher's wall clock
    lost: Sequence[int] | None = None  # just before each; None if none are

    def __len__(self) -> int:
        return len(self.contents)

    def select(self, indices: Sequence[int]) -> "Messages":
        return Messages(
            [self.contents[index] for index in indices],
            [self.times[index] for index in indices],
            [self.sent[index] for index in indices],
            self.lost and [self.lost[index] for index in indices],
        )

    def copied(self) -> Batch:
        return Batch.of(self.contents, self.times, self.sent, self.lost or 0)
