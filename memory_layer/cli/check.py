"""The verb that checks a configuration without starting anything."""

import os
from pathlib import Path

import click

from memory_layer.cli.common import Place, json_option, place_options, print_json, print_line, warn
from memory_layer.config.document import ConfigError
from memory_layer.config.loading import check_file
from memory_layer.tasks.diagram import mermaid


@click.command()
@click.argument("file", required=False)
@click.option("--config", metavar="FILE", help="Another way to give FILE.")
@click.option("--mermaid", "draw", is_flag=True, help="Print each task table as a Mermaid diagram.")
@json_option
@place_options
def check(_: Place, file: str | None, config: str | None, draw: bool, as_json: bool) -> None:
    """Check a configuration file or a task table for errors.

    \b
    Examples:
      memory-layer check memory.yaml
      memory-layer check pick_and_place.yaml --mermaid

    Each error is shown with its line number.
    """
    if not (given := file or config):
        raise click.UsageError("give the FILE to check")
    try:
        tables, warnings = check_file(Path(os.path.abspath(os.path.expanduser(given))))
    except ConfigError as error:
        if as_json:
            errors = [
                {"file": str(p.file), "line": p.line, "message": p.message} for p in error.problems
            ]
            print_json({"ok": False, "errors": errors, "warnings": [], "tasks": []})
        raise
    names = [table.task for table in tables]
    if as_json:
        drawn = {"mermaid": {table.task: mermaid(table) for table in tables}} if draw else {}
        print_json({"ok": True, "errors": [], "warnings": warnings, "tasks": names, **drawn})
        return
    for warning in warnings:
        warn(warning)
    if draw and tables:
        print("\n\n".join(map(mermaid, tables)))
    else:
        print_line(f"{given} is valid" + (f"; tasks: {', '.join(names)}" if names else ""))
