"""The verb that prints the JSON Schemas of the public payloads."""

import click
from pydantic import TypeAdapter

from memory_layer.base.payload import Json
from memory_layer.capture.detectors import Summary
from memory_layer.cases.manifest import Manifest
from memory_layer.cases.row import CaseRow
from memory_layer.cli.common import Place, json_option, place_options, print_json
from memory_layer.plans.operations import Operation
from memory_layer.service.replies import Reply
from memory_layer.tasks.commands import Command
from memory_layer.tasks.state import Overview
from memory_layer.timeline.events import Draft, Event

_PAYLOADS: Json = {
    "emit": Draft,
    "event": Event,
    "command": Command,
    "reply": Reply,
    "task": Overview,
    "state": Summary,
    "cases": CaseRow,
    "case": Manifest,
    "operation": Operation,
}


@click.command()
@click.argument("name", required=False, type=click.Choice(list(_PAYLOADS)))
@json_option
@place_options
def schema(_: Place, name: str | None, as_json: bool) -> None:
    """Print the JSON Schema of one payload, or of all payloads.

    \b
    Examples:
      memory-layer schema emit
    """
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schemas = {key: dialect | TypeAdapter(model).json_schema() for key, model in _PAYLOADS.items()}
    print_json(schemas[name] if name else schemas)
