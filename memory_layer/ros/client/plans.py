"""Changing a plan: through the running nodes, or directly where they are stopped."""

import contextlib
import fcntl
import os
from typing import Any

from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import DataDir
from memory_layer.base.dependencies import need_ros
from memory_layer.base.ids import new_id
from memory_layer.base.payload import BadPayload, parse_object
from memory_layer.base.to_json import to_json
from memory_layer.plans import store
from memory_layer.ros.transport import profile
from memory_layer.tasks import commands
from memory_layer.timeline.log import Log


def change_plan(data_dir: DataDir, namespace: str, **arguments: Any) -> dict[str, Any]:
    """Takes the arguments of the command `plan`, and gives its reply."""
    data_dir.create()
    # One at a time, since each would take another for the node whose lock it borrows.
    with (data_dir.path / "locks" / "plan").open("a") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if data_dir.holder("task_context") is None:
            return _change_directly(data_dir, arguments)
    need_ros()
    profile.prefer_udp(os.environ)
    from memory_layer.ros.client.client import Client

    with Client(namespace=namespace) as client:
        return client.command("plan", **arguments)


def _change_directly(data_dir: DataDir, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        command = commands.parse_command(
            parse_object(to_json({"id": new_id(), "op": "plan", **arguments}).encode())
        )
    except BadPayload as bad:
        raise commands.Refusal(bad.code, str(bad)) from None
    assert isinstance(command, commands.PlanCommand)
    with (
        data_dir.lock("task_context"),
        contextlib.closing(Log(data_dir.log)) as log,
        log.transaction(),
    ):
        running = log.running() or {"robot_id": os.uname().nodename, "tables": []}
        return store.answer(
            log,
            command,
            Moment.now(),
            running["robot_id"],
            [table["task"] for table in running["tables"]],
        )[0]
