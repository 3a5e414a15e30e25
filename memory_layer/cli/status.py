"""The verb that says whether the memory is working. It reads files, and needs no ROS."""

import contextlib
from typing import Any

import click

from memory_layer.base import files, health
from memory_layer.base.data_dir import NODES, DataDir
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.units import format_size
from memory_layer.cli.common import (
    Place,
    json_option,
    place_options,
    print_json,
    print_line,
    print_table,
)
from memory_layer.tasks.state import TaskView
from memory_layer.timeline.log import LenientReader


def _gather(data_dir: DataDir) -> dict[str, Any]:
    nodes = []
    others: dict[str, health.Check] = {}
    for name in NODES:
        process = "task_context" if name == "event_timeline" else name
        pid = data_dir.holder(process)
        checks = (health.read(data_dir.ring, process) if pid is not None else None) or []
        own = next((check for check in checks if check.name == name), None)
        others |= {check.name: check for check in checks if check.name not in NODES}
        silent = "is not running" if pid is None else "is starting, or frozen"
        state = own or health.Check(name=name, level="error", message=silent)
        nodes.append({**state.model_dump(), "running": own is not None, "pid": pid})
    with contextlib.closing(LenientReader(data_dir.log)) as log:
        tasks = [
            TaskView.model_validate(task).model_dump()
            for task in log.documents("task", only_open=True)
        ]
        events = log.last_seq()
    if log.problem:
        message = f"{log.problem}; the nodes set a damaged log aside when they run"
        others["log"] = health.Check(name="log", level="error", message=message)
    return {
        "data_dir": str(data_dir.path),
        "running": all(node["running"] for node in nodes),
        "nodes": nodes,
        "topics": [
            {**c.model_dump(exclude={"values"}), **c.values}
            for n, c in others.items()
            if n[0] == "/"
        ],
        "checks": [check.model_dump() for name, check in others.items() if name[0] != "/"],
        "tasks": tasks,
        "last_seq": events,
        "cases": len(files.names_in(data_dir.cases)),
    }


def _print(found: dict[str, Any]) -> None:
    print_line(f"{found['data_dir']}: {found['cases']} cases, and events up to {found['last_seq']}")
    print()
    checks = (*found["nodes"], *found["checks"])
    print_table(
        ("PART", "PID", "STATE", "NOTE"),
        [(c["name"], c.get("pid"), c["level"], c["message"]) for c in checks],
    )
    if found["topics"]:
        print()
        print_table(
            ("TOPIC", "ROLE", "HZ", "HELD", "SIZE", "LOST", "NOTE"),
            map(_topic_row, found["topics"]),
        )
    for task in found["tasks"]:
        print()
        print_line("task {task_id}: {status} in {phase}, {retries} retries".format(**task))


def _topic_row(topic: dict[str, Any]) -> tuple[object, ...]:
    if "rate" not in topic:
        return (topic["name"], *[None] * 5, topic["message"])
    lost = {"exact": "{}", "estimated": "about {}", "unknown": "unknown"}[topic["lost_is"]]
    held, size = f"{topic['seconds_held']:g} s", format_size(topic["bytes"])
    return (
        topic["name"],
        topic["role"],
        topic["rate"],
        held,
        size,
        lost.format(topic["lost"]),
        topic["message"],
    )


@click.command()
@json_option
@place_options
def status(place: Place, as_json: bool) -> None:
    """Show each node and topic. Fails if a node is down or reports an error."""
    found = _gather(place.existing())
    (print_json if as_json else _print)(found)
    if down := [node["name"] for node in found["nodes"] if not node["running"]]:
        raise MemoryLayerError(f"not running: {', '.join(down)}")
    for check in (*found["nodes"], *found["checks"]):
        if check["level"] == "error":
            raise MemoryLayerError(f"{check['name']}: {check['message']}")
