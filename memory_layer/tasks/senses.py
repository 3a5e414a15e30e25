"""The robot as the machine sees it."""

from typing import Any

from memory_layer.window.conditions import Condition


class WindowSenses:
    def __init__(self, version: str | None) -> None:
        self._version = version

    def holds(self, condition: Condition) -> bool | None:
        return None

    def held_since(self, condition: Condition, since: int) -> bool:
        return False

    def snapshot(self) -> dict[str, Any]:
        return {"version": self._version}
