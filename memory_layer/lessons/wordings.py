"""Which notes and actions say the same thing. A wrong merge is worse than a missed one.

A model puts opposites close together, such as "pushed the door" and "pulled the door". So numbers,
negations and directions are compared as words, and so is the part in which two texts differ.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memory_layer.base.fisher import two_sided_chance
from memory_layer.lessons.terms import is_cjk, stem, words_of

Embed = Callable[[list[str]], Any]
"""Unit vectors, one for each text."""

_ALIKE, _REST_ALIKE, _SYNONYMS = 0.6, 0.55, 0.78  # cosines
_MOST_BY_MEANING = 300  # texts of one group
_DIFFERENT_OUTCOMES = 0.01  # a chance below this keeps two wordings apart
_ARTICLES = {"a", "an", "the", "了", "的"}
_NEGATION = re.compile(r"\b(no|not|never|without|cannot)\b|n't\b|[不没未别]")
_OPPOSITES = [
    tuple(re.compile(rf"\b({english})|{chinese}") for english, chinese in sides)
    for sides in (
        (("left", "左"), ("right", "右")),
        (
            (r"increas|rais|high|more\b|hard|fast|bigg|larg|tight|up\b", "[高增加快紧大]"),
            (r"decreas|reduc|low|less\b|soft|slow|small|loos|down\b|halv", "[低减降慢松小]"),
        ),
        ((r"open|on\b|enabl|unlock", "开"), (r"clos|shut|off\b|disabl|lock", "关")),
        (("push", "推"), ("pull", "拉")),
        (("forward|front", "前"), ("back|rear", "后")),
    )
]


def _content(text: str) -> dict[str, str]:
    """Its words in their order, by their stems. A Chinese character counts as a word."""
    words = [part for word in words_of(text) for part in (word if is_cjk(word) else [word])]
    return {stem(word): word for word in words if word not in _ARTICLES}


def _numbers(text: str) -> list[str]:
    """Each with its unit's first letter."""
    return list(map("".join, re.findall(r"(-?\d+(?:\.\d+)?) *([^\W\d]?)", text.casefold())))


def _plain(text: str) -> tuple[str, ...]:
    """The same for texts that differ only in case, punctuation, articles and tense."""
    return (*_content(text), *_numbers(text)) or (text,)


def _contradict(one: str, other: str) -> bool:
    one, other = one.casefold(), other.casefold()
    if _numbers(one) != _numbers(other) or bool(_NEGATION.search(one)) != bool(
        _NEGATION.search(other)
    ):
        return True
    for up, down in _OPPOSITES:
        signs = [bool(up.search(text)) - bool(down.search(text)) for text in (one, other)]
        if signs[0] * signs[1] < 0:
            return True
    return False


def _rests_agree(one: str, other: str, embed: Embed) -> bool:
    """The words that they don't share, since the shared ones make any two texts look alike."""
    contents = _content(one), _content(other)
    shared = contents[0].keys() & contents[1].keys()
    rests = [[word for key, word in own.items() if key not in shared] for own in contents]
    if not shared:
        return True
    if not all(rests):  # one adds to the other, or they differ in their order
        return 0 < max(map(len, rests)) <= 3
    vectors = embed([("" if is_cjk(rest[0]) else " ").join(rest) for rest in rests])
    is_one_word = all(len(rest) <= (3 if is_cjk(rest[0]) else 1) for rest in rests)
    return bool(vectors[0] @ vectors[1] >= (_SYNONYMS if is_one_word else _REST_ALIKE))


def _end_alike(one: Sequence[bool], other: Sequence[bool]) -> bool:
    return two_sided_chance(sum(one), len(one), sum(other), len(other)) > _DIFFERENT_OUTCOMES


def first_wordings(outcomes: Mapping[str, Sequence[bool]], embed: Embed | None) -> dict[str, str]:
    """For each text, the earliest one that means the same. Each comes with its uses' outcomes."""
    firsts: dict[tuple[str, ...], str] = {}
    found = {text: firsts.setdefault(_plain(text), text) for text in outcomes}
    texts = [text for text in firsts.values() if text][-_MOST_BY_MEANING:]
    if embed is None or len(texts) < 2:
        return found
    vectors = embed(texts)
    likeness, meant = vectors @ vectors.T, dict[str, str]()
    for place, text in enumerate(texts):
        for earlier in (-likeness[place, :place]).argsort()[:5]:
            other = texts[earlier]
            if likeness[place, earlier] < _ALIKE or other in meant or _contradict(text, other):
                continue
            if _end_alike(outcomes[text], outcomes[other]) and _rests_agree(text, other, embed):
                meant[text] = other
                break
    return {text: meant.get(first, first) for text, first in found.items()}
