"""A topic's `max_rate`."""

from memory_layer.ring.messages import Messages


class RateLimit:
    """Lets through at most one message in each period of the window's clock."""

    def __init__(self, rate: float) -> None:
        self._period = max(1, round(1e9 / rate))
        self._last_slot = -1
        self._lost = 0  # before messages that were skipped

    def apply(self, messages: Messages) -> Messages | None:
        """Losses are kept, on the next message that is let through."""
        kept = []
        for index, time in enumerate(messages.times):
            if (slot := time // self._period) != self._last_slot:
                self._last_slot = slot
                kept.append(index)
        self._lost += sum(messages.lost or ())
        if not kept:
            return None
        passed = messages.select(kept)
        passed.lost = [self._lost] + [0] * (len(kept) - 1)
        self._lost = 0
        return passed
