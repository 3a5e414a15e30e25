"""The configuration of the webhook. It may hold secrets, so no case gets a copy of it."""

import re
import string
from typing import Annotated, Any

from pydantic import AfterValidator, JsonValue

from memory_layer.base.errors import choices
from memory_layer.base.payload import Json
from memory_layer.base.settings import Settings

FIELDS = (
    "text", "id", "robot_id", "task", "task_id", "phase", "status", "code", "message", "wall_time",
)  # fmt: skip


def _http_url(url: str) -> str:
    if not re.fullmatch(r"(?i)https?://([^/?#\[\]]+|\[[0-9a-f:.]+\](:\d+)?)([/?#].*)?", url):
        raise ValueError("this must begin with http:// or https://, and then name a host")
    if re.search("[^!-~]", url):
        raise ValueError(
            "this has a space or a letter outside ASCII: use percent-encoding, such as %20"
        )
    if re.match("[^/]*//[^/?#]*@", url):
        raise ValueError("give the user and the password in `headers`, as Authorization")
    return url


def _header_text(text: str) -> str:
    if re.search("[^ -~]", text):
        raise ValueError("a header takes one line of ASCII")
    return text


def filled(template: Any, fields: Json) -> Any:
    """A copy in which each `$name` in a text has that field's value."""
    if isinstance(template, dict):
        return {key: filled(item, fields) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, fields) for item in template]
    if isinstance(template, str):
        texts = {name: "" if value is None else value for name, value in fields.items()}
        return string.Template(template).substitute(texts)
    return template


def _known_fields(body: Json) -> Json:
    try:
        filled(body, dict.fromkeys(FIELDS))
    except KeyError as error:
        raise ValueError(
            f"unknown field ${error.args[0]}; {choices(error.args[0], FIELDS)}"
        ) from None
    except ValueError:
        raise ValueError("a $ must begin a field's name: write $$ for the sign itself") from None
    return body


_HeaderText = Annotated[str, AfterValidator(_header_text)]


class WebhookSettings(Settings):
    """The `webhook` section."""

    url: Annotated[str, AfterValidator(_http_url)]
    headers: dict[_HeaderText, _HeaderText] = {}
    body: Annotated[dict[str, JsonValue], AfterValidator(_known_fields)] | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value
