"""Fisher's exact test."""

import math


def chance(hits: int, count: int, all_hits: int, total: int) -> float:
    """Of at least so many hits among `count`, if they were drawn at random."""

    def ways(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    found, every = 0.0, ways(total, count)
    for k in range(max(hits, count + all_hits - total), min(count, all_hits) + 1):
        term = math.exp(ways(all_hits, k) + ways(total - all_hits, count - k) - every)
        found += term
        if term <= found * 1e-12 and k * total > count * all_hits:  # they only shrink from here
            break
    return found


def two_sided_chance(hits_a: int, count_a: int, hits_b: int, count_b: int) -> float:
    """Of shares of hits that differ at least so much, either way."""
    higher = (hits_a, count_a) if hits_a * count_b >= hits_b * count_a else (hits_b, count_b)
    return min(1.0, 2 * chance(*higher, hits_a + hits_b, count_a + count_b))
