"""Changing a plan while the nodes are stopped."""

import fcntl
import os

from memory_layer.base.clock import Moment
from memory_layer.base.data_dir import DataDir
from memory_layer.base.ids import new_id
from memory_layer.base.payload import BadPayload, Json, parse_object
from memory_layer.base.to_json import to_json
from memory_layer.plans import store
from memory_layer.tasks import commands
from memory_layer.timeline.log import Log, RunningSetup


def change_if_stopped(data_dir: DataDir, arguments: Json) -> Json | None:
    """The reply's fields, or None if `task_context` is running, and so must be asked."""
    data_dir.create()
    # One at a time, since each would take another for the node whose lock it borrows.
    with (data_dir.path / "locks" / "plan").open("a") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if data_dir.holder("task_context") is not None:
            return None
        try:
            text = to_json({"id": new_id(), "op": "plan", **arguments}).encode()
            command = commands.parse_command(parse_object(text))
        except BadPayload as bad:
            raise commands.Refusal(bad.code, str(bad)) from None
        assert isinstance(command, commands.Plan)
        with data_dir.lock("task_context"), Log(data_dir.log) as log, log.transaction():
            running = log.running() or RunningSetup(robot_id=os.uname().nodename)
            tasks = [table["task"] for table in running.tables]
            return store.answer(log, command, Moment.now(), running.robot_id, tasks)[0]
