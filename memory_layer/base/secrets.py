"""Masking what looks like a secret in users' data, by its name or by its shape."""

import itertools
import re
from typing import Any

from memory_layer.base import loose_json

MASK = "***"
_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase)|secret|credential|(api|access|private|license|ssh|signing|encryption)_?key"
    r"|(^|_)(pwd|psk)($|_)|(^|_)(db|wifi|user|mqtt)_pass$"
)
# A robot may well grasp a cookie. Under these names, only text is taken for a secret, and a whole
# number whose own name ends so.
_MAYBE_SECRET = r"(^|_)(auth|authorization|bearer|cookie)($|_)|token($|_)"
_MAYBE_SECRET_NAME, _MAYBE_SECRET_END = map(re.compile, (_MAYBE_SECRET, f"({_MAYBE_SECRET})$"))
_JSON_START = re.compile(r"""\s*"?\[?\s*{\s*\\?["']""")
_SECRET_VALUE = re.compile(
    r"(?<=://)[^/\s@]+(?=@)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*"
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b"
    r"|\b(?:sk-|gh[pousr]_|github_pat_|glpat-|hf_|xox[abp]-)[\w-]{16,}"
    r"|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|(?<=Bearer )[\w.~+/=-]{8,}"
    r"|(?i:(?<=password=)|(?<=token=)|(?<=secret=)|(?<=key=))[^=&;\s][^&;\s]*"
)
# In a command line, `--password-file` and `--no-auth` are followed by no secret.
_ENDS_IN_A_SECRET = re.compile(
    r"(?!(no|skip|ask|use)_).*"
    r"(pass(word|wd|phrase)?|pwd|psk|secret|credentials?|key|token|cookie|auth(orization)?)"
)
_NAME = r"[A-Za-z][\w.-]{0,80}"
_OPTION = re.compile(rf"--?({_NAME})(=.+)?", re.DOTALL)
_BEFORE_A_VALUE = (
    rf"--?{_NAME}(?:=|(?:[ \t]|\\\n)+(?!-))",  # --name=value, --name value
    rf"""--?{_NAME}["']?, ?(?!["']?-)""",  # a list as text: '--name', 'value'
    rf"{_NAME}:=",  # of ROS
    rf"""(?<=["']){_NAME}["']: ?(?=["'])""",  # an object as text: "name": "value"
    rf"(?i:x-{_NAME}|authorization): ?(?:Bearer |Basic )?",  # an HTTP header
)
_ARGUMENT = re.compile(rf"(?<![\w.-])(?:{'|'.join(_BEFORE_A_VALUE)})")
_VALUE = re.compile(
    r"(?!(?i:true|false|-?\d+\.\d+)(?!\S))"  # a switch or a measurement is no secret
    r"""(?:(?P<quote>["'])(?:\\.|(?!(?P=quote))[^\\]){1,2000}(?P=quote)"""
    r"""|(?:[^\s"'\\\]]|[\\\]][^\s"',\]])+)"""
)


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]", "_", name).lower()


def _names_secret_text(name: str) -> bool:
    words = _words(name)
    return bool(_SECRET_NAME.search(words) or _MAYBE_SECRET_NAME.search(words))


def _names_secret_argument(before: str) -> bool:
    name = re.search(_NAME, before)
    words = _words(name[0]) if name else ""
    return bool(_ENDS_IN_A_SECRET.fullmatch(words)) and _names_secret_text(words)


def _mask_text(text: str) -> str:
    parts, done = [], 0
    for argument in _ARGUMENT.finditer(text):
        is_secret = argument.start() >= done and _names_secret_argument(argument[0])
        if is_secret and (value := _VALUE.match(text, argument.end())):
            quote = value["quote"] or ""
            parts += [text[done : value.start()], quote, MASK, quote]
            done = value.end()
    return _SECRET_VALUE.sub(MASK, "".join([*parts, text[done:]]))


def _secret_option(item: object) -> re.Match[str] | None:
    option = _OPTION.fullmatch(item) if isinstance(item, str) else None
    return option if option and _names_secret_argument(option[1]) else None


def _mask_item(before: object, item: Any, name: str) -> Any:
    """A list may be a command line."""
    option = _secret_option(before)
    if option and not option[2] and type(item) in (str, int) and str(item)[:1] != "-":
        return MASK
    if (option := _secret_option(item)) and option[2] and not _names_secret_text(name):
        return item[: option.end(1) + 1] + MASK
    return mask_secrets(item, name)


def mask_secrets(value: Any, name: str = "") -> Any:
    """A copy of users' data without the values whose name or shape suggests a secret.

    Keys and lists stay. `name` is its own, after those of the objects that it is in.
    """
    if isinstance(value, dict):
        return {key: mask_secrets(item, f"{name}.{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [_mask_item(*pair, name) for pair in itertools.pairwise([None, *value])]
    if isinstance(value, bool) or value in (None, ""):
        return value
    if isinstance(value, str):
        if _names_secret_text(name):
            return MASK
        return mask_quoted(value) if _JSON_START.match(value) else _mask_text(value)
    words = _words(name)
    if _SECRET_NAME.search(words) or (isinstance(value, int) and _MAYBE_SECRET_END.search(words)):
        return MASK
    return value


def mask_quoted(text: str) -> str:
    """Likewise for the text of something like JSON. All else in it stays as it is."""
    text, parts, done = _SECRET_VALUE.sub(MASK, loose_json.unwrapped(text)), [], 0
    before = None
    for scalar in loose_json.scalars_in(text):
        name = ".".join(key for key in scalar.path if isinstance(key, str))
        masked = _mask_item(before, scalar.value, name)
        before = scalar.value if isinstance(scalar.path[-1], int) else None
        if masked != scalar.value and scalar.value == scalar.value:
            parts += [text[done : scalar.start], MASK]
            done = scalar.end
    return "".join([*parts, text[done:]])
