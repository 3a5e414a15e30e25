"""The list of verbs. Each is imported only when it is used."""

import importlib

import click

from memory_layer import __version__
from memory_layer.base.errors import choices

_MODULES = {
    "demo": "demo",
    "init": "scan",
    "run": "run",
    "check": "check",
    "status": "status",
    "dump": "live",
    "emit": "live",
    "events": "events",
    "cases": "cases",
    "show": "cases",
    "pin": "cases",
    **dict.fromkeys(("tasks", "task", "takeovers"), "tasks"),
    **dict.fromkeys(("takeover", "correction", "release", "resume", "abort", "mute"), "operator"),
    "scan": "scan",
    "schema": "schema",
}


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _MODULES:
            ctx.fail(f"unknown verb {cmd_name!r}; {choices(cmd_name, _MODULES)}")
        module = importlib.import_module(f"memory_layer.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(
    cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__)
def _verbs() -> None:
    """A black box and task memory for ROS 2 robots."""


def run_verb(arguments: list[str], name: str) -> int:
    try:
        return _verbs.main(arguments, name, standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return 130
