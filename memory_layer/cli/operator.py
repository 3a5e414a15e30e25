"""The operator's verbs. Each sends the command of the same name."""

from typing import Any

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.cli.common import Place, json_option, place_options, print_json, print_line
from memory_layer.cli.dump_and_emit import timeout_option
from memory_layer.ros.client.connect import connect
from memory_layer.tasks.commands import Refusal

_HELP = {
    "task_id": "The id of the task. Needed only if several tasks match.",
    "operator": "Your name.",
    "reason": "Why you do this.",
    "phase": "The phase at which the task continues.",
}


def _verb(op: str, summary: str, *options: str, argument: str = "") -> click.Command:
    def send(place: Place, timeout: float, as_json: bool, **arguments: Any) -> None:
        with connect(place.namespace, timeout) as client:
            try:
                reply = client.command(op, **arguments)
            except Refusal as refusal:
                raise MemoryLayerError(str(refusal).replace("`task_id`", "--task-id")) from None
        if as_json:
            print_json(reply)
        elif task := reply["task"]:
            print_line("{task_id}: {status}, in {phase}".format(**task))
        else:
            print_line(f"the {op} is logged")

    verb = timeout_option(json_option(place_options(send)))
    for name in reversed(options):
        verb = click.option(f"--{name.replace('_', '-')}", help=_HELP[name])(verb)
    if argument:
        verb = click.argument(argument, metavar={"for": "DURATION"}.get(argument))(verb)
    return click.command(op, help=summary)(verb)


_DETAILS = ("reason", "operator", "task_id")
takeover = _verb(
    "takeover",
    """Log that an operator now controls the robot, and pause every task.

    \b
    Examples:
      memory-layer takeover --operator ada --reason "the cup is stuck"

    This is not an emergency stop. `release` ends the takeover.
    """,
    *_DETAILS,
)
correction = _verb(
    "correction",
    """Add a NOTE to a takeover, about what the operator did or why.

    \b
    Examples:
      memory-layer correction "pulled the cup free"
    """,
    *_DETAILS,
    argument="note",
)
release = _verb(
    "release",
    """End a takeover.

    \b
    Examples:
      memory-layer release
      memory-layer release --phase lift

    With --phase, the task continues at that phase immediately. Without it, the task waits for
    `resume`.
    """,
    "phase",
    *_DETAILS,
)
resume = _verb(
    "resume",
    """Continue a task that is waiting for an operator.

    \b
    Examples:
      memory-layer resume
      memory-layer resume --phase grasp

    The robot may move immediately.
    """,
    "phase",
    *_DETAILS,
)
abort = _verb(
    "abort",
    """Abort a task.

    \b
    Examples:
      memory-layer abort --reason "wrong box"

    An aborted task cannot be resumed. This is not an emergency stop.
    """,
    *_DETAILS,
)
mute = _verb(
    "mute",
    """Stop making automatic cases for some time.

    \b
    Examples:
      memory-layer mute 10min
      memory-layer mute 0

    DURATION is a time such as 30s or 10min. 0 turns automatic cases on again. `dump` still makes a
    case.
    """,
    argument="for",
)
