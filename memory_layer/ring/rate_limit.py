"""A topic's `max_rate`."""

import numpy as np

from memory_layer.ring.segment import Batch


class RateLimit:
    """Lets through at most one message in each period of the window's clock."""

    def __init__(self, rate: float) -> None:
        self._period = max(1, round(1e9 / rate))
        self._last_slot = -1
        self._lost = 0  # before messages that were skipped

    def apply(self, batch: Batch) -> Batch | None:
        """Losses are kept, on the next message that is let through."""
        slots = batch.times // self._period
        kept = np.flatnonzero(np.diff(slots, prepend=self._last_slot)).tolist()
        self._last_slot = int(slots[-1])
        self._lost += int(batch.entries["lost"].sum())
        if not kept:
            return None
        batch = batch.select(kept)
        batch.entries["lost"] = 0
        batch.entries["lost"][0], self._lost = self._lost, 0
        return batch
