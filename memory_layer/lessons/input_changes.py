"""How a retry's inputs differed from those that failed, and which of those changes matter."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from memory_layer.base.fisher import two_sided_chance
from memory_layer.base.ids import without_ids
from memory_layer.base.payload import Json

_ALPHA = 0.05  # for all of one recovery's changes together
_MOST_NAMED = 2
_DRIFT = 0.01  # of its value, as a clock or a battery moves between two attempts


@dataclass(frozen=True, order=True)
class InputChange:
    """Such as `higher force`, or `arm = left`."""

    input: str
    text: str
    is_drift: bool = field(default=False, compare=False)


def _changes(before: Json, after: Json) -> Iterator[InputChange]:
    for name in sorted(before.keys() & after.keys()):
        old, new = before[name], after[name]
        if isinstance(old, str | bool) or isinstance(new, str | bool):
            if without_ids(str(old)) != without_ids(str(new)):
                yield InputChange(name, f"{name} = {without_ids(str(new))}")
        elif new != old:
            is_drift = abs(new - old) <= _DRIFT * max(abs(old), abs(new))
            yield InputChange(name, f"{'higher' if new > old else 'lower'} {name}", is_drift)


def changes_between(before: Json, after: Json) -> tuple[InputChange, ...]:
    return tuple(_changes(before, after))


def changes_that_matter(
    tries: Sequence[tuple[Sequence[InputChange], bool]],
) -> list[list[InputChange]]:
    """For each try of one recovery, given with its outcome, those of its changes to name.

    A change of any size matters if the tries with it end differently from those without. Until that
    shows, one is named if it looks intended: a measured input goes up as well as down.
    """
    counts = Counter(change for changes, _ in tries for change in changes)
    hits = Counter(change for changes, ok in tries if ok for change in changes)
    all_hits = sum(ok for _, ok in tries)
    chances = {
        change: two_sided_chance(hits[change], count, all_hits - hits[change], len(tries) - count)
        for change, count in counts.items()
    }
    proven = {change for change in counts if chances[change] * len(counts) <= _ALPHA}
    directions = Counter(change.input for change in counts)

    def looks_intended(change: InputChange) -> bool:
        is_choice = change.text.startswith(f"{change.input} = ")
        explains_nothing = proven and counts[change] == len(tries)
        goes_one_way = is_choice or directions[change.input] == 1
        return goes_one_way and not change.is_drift and not explains_nothing

    def named(changes: Sequence[InputChange]) -> list[InputChange]:
        own = [change for change in changes if change in proven or looks_intended(change)]
        if len(own) > _MOST_NAMED:
            own = sorted(proven.intersection(own), key=lambda c: (chances[c], c))[:_MOST_NAMED]
        return sorted(own)

    return [named(changes) for changes, _ in tries]
