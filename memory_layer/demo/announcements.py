"""What the memory says while the demo runs: its early warnings, and its cases."""

import json
from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import String


class Announcements(Node):
    """Listens to `memory/events` and `memory/cases`, as any other node may."""

    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__("demo")
        self.cases: dict[str, str] = {}  # the newest one's folder, by code
        self._say = say
        self.create_subscription(String, "memory/events", self._on_event, 100)
        self.create_subscription(String, "memory/cases", self._on_case, 100)

    def _on_event(self, message: String) -> None:
        event = json.loads(message.data)
        if event["type"] == "alarm" and event.get("code") == "off_baseline":
            text = str(event["data"].get("message"))
            self._say("early warning: " + "".join(filter(str.isprintable, text)))

    def _on_case(self, message: String) -> None:
        case = json.loads(message.data)
        self.cases[case["code"]] = case["path"]
