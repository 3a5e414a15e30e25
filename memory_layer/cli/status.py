"""The verb that says whether the memory is working."""

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.text import counted
from memory_layer.base.units import format_size
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, print_table
from memory_layer.query.status import MemoryStatus, read_status


def _print(found: MemoryStatus) -> None:
    print_line(
        f"{found.data_dir}: {counted(found.cases, 'case')}, and events up to {found.last_seq}"
    )
    print()
    checks = (*found.nodes, *found.checks)
    print_table(
        ("PART", "PID", "STATE", "NOTE"),
        [(c.name, getattr(c, "pid", None), c.level, c.message) for c in checks],
    )
    if found.topics:
        print()
        print_table(
            ("TOPIC", "ROLE", "HZ", "HELD", "SIZE", "LOST", "NOTE"), map(_topic_row, found.topics)
        )
    for task in found.tasks:
        print()
        print_line(f"task {task.task_id}: {task.status} in {task.phase}, {task.retries} retries")


def _topic_row(topic: Json) -> tuple[object, ...]:
    if "rate" not in topic:
        return (topic["name"], *[None] * 5, topic["message"])
    lost = {"exact": "{}", "estimated": "about {}", "unknown": "unknown"}[topic["lost_is"]]
    held, size = f"{topic['seconds_held']:g} s", format_size(topic["bytes"])
    lost = lost.format(topic["lost"])
    return topic["name"], topic["role"], topic["rate"], held, size, lost, topic["message"]


@click.command()
@common.json_option
@common.place_options
def status(place: Place, as_json: bool) -> None:
    """Show the state of each node and each recorded topic.

    \b
    Examples:
      memory-layer status

    The exit status is not 0 if a node is not running or reports an error.
    """
    found = read_status(place.existing())
    (print_json if as_json else _print)(found)
    if problem := found.problem():
        raise MemoryLayerError(problem)
