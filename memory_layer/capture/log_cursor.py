"""How far the log has been followed, and what must be remembered with that."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from memory_layer.base import files
from memory_layer.timeline.events import Event

FORMAT = 1
FILE = "cursor.json"


class LogCursor(BaseModel):
    """The content of the spool's `cursor.json`."""

    format: int = FORMAT
    log: str | None = None
    seq: int = 0
    muted_until: tuple[str, float] | None = None  # an epoch, and a time in it
    cooldowns: dict[str, tuple[str, float]] = {}  # by signature
    unlogged: dict[str, Event] = {}  # triggers that were handled before they reached the log

    @classmethod
    def load(cls, spool: Path) -> "LogCursor":
        try:
            return cls.model_validate(files.read_versioned(spool / FILE, FORMAT))
        except ValidationError:
            return cls()

    def save(self, spool: Path) -> None:
        files.make_folder(spool)
        files.write_json(spool / FILE, self.model_dump(mode="json"), durable=True)
