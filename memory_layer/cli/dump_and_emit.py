"""The verbs that ask the running nodes for a case, or give them an event."""

import json

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.cases.index import wait_for_case
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place, print_json, print_line
from memory_layer.ros.client.connect import connect

timeout_option = click.option(
    "--timeout",
    type=Number(0.1, 86400),
    default=10.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the nodes.",
)


@click.command()
@click.option("--wait", is_flag=True, help="Wait until the case is written, and print its folder.")
@click.option("--operator", metavar="NAME", help="Your name.")
@click.option("--reason", help="Why you capture the case.")
@timeout_option
@common.json_option
@common.place_options
def dump(place: Place, wait: bool, timeout: float, as_json: bool, **said: str | None) -> None:
    """Capture a case now, and print its id.

    \b
    Examples:
      memory-layer dump
      memory-layer dump --wait --reason "noise in the left knee"
    """
    with connect(place.namespace, timeout) as client:
        case_id = client.dump(**said)
        client.flush()
    row = wait_for_case(place.data_dir, case_id) if wait else None
    if as_json:
        print_json(row or {"case_id": case_id})
    else:
        print_line(row.path if row else case_id)


def _json_object(text: str, what: str) -> Json:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise MemoryLayerError(f"{what} is not JSON: {error}") from None
    if not isinstance(found, dict):
        raise MemoryLayerError(f'{what} must be a JSON object, such as {{"key": 1}}')
    return found


@click.command()
@click.argument("event", metavar="TYPE")
@click.option("--source", help="Who reports the event, such as skill/grasp. Default: operator.")
@click.option("--code", help="A short, fixed name for what happened, such as grasp_slip.")
@click.option(
    "--scope", help="What the event affects: action (the default), task, degraded or stop."
)
@click.option("--task-id", metavar="ID", help="The task that the event belongs to.")
@click.option("--parent", metavar="ID", help="The event that caused this one.")
@click.option("--ref", help="A file or URL with the raw data.")
@click.option(
    "--id",
    "event_id",
    metavar="ID",
    help="Your own id for the event. An event that is sent twice is stored once.",
)
@click.option("--data", metavar="JSON", help="More details, as a JSON object.")
@timeout_option
@common.json_option
@common.place_options
def emit(
    place: Place,
    event: str,
    event_id: str | None,
    data: str | None,
    timeout: float,
    as_json: bool,
    **options: str | None,
) -> None:
    """Log an event, and print its id.

    \b
    Examples:
      memory-layer emit fail --source skill/grasp --code grasp_slip
      memory-layer emit '{"type": "notice", "code": "battery_changed"}'

    TYPE is an event type, such as fail, alarm or notice. It can also be the whole event, as a JSON
    object.
    """
    fields = _json_object(event, "the event") if event.lstrip().startswith("{") else {"type": event}
    given = {**options, "id": event_id, "data": data and _json_object(data, "--data")}
    fields = {"type": None, "source": "operator", **fields, **{k: v for k, v in given.items() if v}}
    with connect(place.namespace, timeout) as client:
        event_id = client.emit(**fields)
        client.flush()
    if as_json:
        print_json({"id": event_id})
    else:
        print_line(event_id)
