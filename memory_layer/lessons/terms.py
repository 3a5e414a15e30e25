"""The words by which a lesson is found. Chinese has no spaces, so it goes by pairs."""

import re
import unicodedata

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[{_CJK}]+|[^\\W_{_CJK}]+")
_EMPTY = re.compile(
    "a|about|after|an|and|are|at|be|by|can|did|do|does|for|from|has|have|how|i|if|in|is|it|its|"
    "keeps?|me|my|not|of|on|or|robot|should|so|that|the|then|this|to|was|we|what|when|"
    "which|while|why|will|with"
)


def stem(word: str) -> str:
    """Enough to bring slips, slipped and slipping together."""
    cut = re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word)
    return re.sub(r"(?<=\w\w)([a-z])\1$", r"\1", cut)


def is_cjk(term: str) -> bool:
    return bool(re.match(f"[{_CJK}]", term))


def words_of(text: str) -> list[str]:
    """In lower case. A run of Chinese is one."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def terms_of(text: str) -> list[str]:
    found = []
    for word in words_of(text):
        if is_cjk(word):
            found += [word[place : place + 2] for place in range(max(1, len(word) - 1))]
        elif not _EMPTY.fullmatch(word):
            found.append(stem(word))
    return list(dict.fromkeys(found))
