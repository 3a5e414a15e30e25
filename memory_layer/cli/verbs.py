"""The list of verbs. Each is imported only when it is used."""

import importlib
import keyword

import click

from memory_layer import __version__
from memory_layer.base.dependencies import need_libraries
from memory_layer.base.errors import choices

# The summaries are here, so that `--help` imports no verb.
_GROUPS = {
    "Every day": {
        "status": ("status", "Show whether each node and topic is healthy."),
        "cases": ("cases", "List the cases. A case is a rosbag of one failure."),
        "show": ("show", "Show a case, and the part that probably failed."),
        "report": ("report", "Write an HTML report on a case, or on all buckets."),
        "events": ("events", "List the events in the log."),
        "dump": ("dump_and_emit", "Save a case now."),
        "serve": ("serve", "Start the console, which you open in a browser."),
    },
    "Set up": {
        "demo": ("demo", "Watch a simulated humanoid work, walk and fall."),
        "init": ("init", "Write a configuration for a running robot or a bag."),
        "check": ("check", "Check a configuration or a task table."),
        "run": ("run", "Start the four nodes."),
        "scan": ("scan", "Cut cases from bags that you already have."),
        "baseline": ("baseline", "Learn how the robot behaves when it is healthy."),
        "schema": ("schema", "Print the JSON Schemas of the messages and files."),
    },
    "Operate a robot": {
        "takeover": ("operator", "Log that an operator is driving."),
        "correction": ("operator", "Log what the operator did."),
        "release": ("operator", "End a takeover."),
        "resume": ("operator", "Continue a task that is waiting for a person."),
        "abort": ("operator", "End a task without finishing it."),
        "mute": ("operator", "Make no automatic cases for some time."),
        "emit": ("dump_and_emit", "Log an event."),
    },
    "Look for patterns": {
        "buckets": ("cases", "Group failures of the same kind, and count them by version."),
        "similar": ("labels", "Find cases that failed in the same way."),
        "label": ("labels", "Note a case's cause, or pin it so that it is kept."),
        "stats": ("stats", "Show success rates and cycle times, or compare two versions."),
        "tasks": ("tasks", "List the tasks."),
        "task": ("tasks", "Show one task's phases and attempts."),
        "takeovers": ("tasks", "Count the takeovers and their time."),
    },
    "Test a fix": {
        "replay": ("replay", "Play a case in Gazebo, or to your own nodes."),
        "rerun": ("rerun", "Run a case again with other settings, nodes or a simulation."),
        "compare": ("rerun", "Show where two cases begin to differ."),
        "pool": ("pool", "Keep cases as regression tests."),
        "regress": ("pool", "Run those regression tests."),
    },
    "Plan and learn": {
        "plan": ("plan", "Keep a work order as steps, change it, and ask about it."),
        "episodes": ("episodes", "List finished tasks, with their rewards."),
        "episode": ("episodes", "Show one episode's events."),
        "reflect": ("lessons", "Learn lessons from the episodes now."),
        "recall": ("lessons", "Find the best lessons for a question."),
        "lessons": ("lessons", "List, explain and forget lessons."),
        "mcp": ("mcp", "Let an AI agent search the memory, over MCP."),
    },
    "Share data": {
        "import": ("importing", "Add cases that were copied from a robot."),
        "export": ("export", "Write a case's signals, or training data."),
        "sync": ("sync", "Send a robot's memory to the fleet."),
        "fleet": ("fleet", "Set up the fleet's database and its roles."),
    },
}
_MODULES = {verb: module for verbs in _GROUPS.values() for verb, (module, _) in verbs.items()}


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, verbs in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{verb:10}", text) for verb, (_, text) in verbs.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _MODULES:
            ctx.fail(f"unknown verb {cmd_name!r}; {choices(cmd_name, _MODULES)}")
        need_libraries()
        module = importlib.import_module(f"memory_layer.cli.{_MODULES[cmd_name]}")
        name = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = getattr(module, name)
        return command


@click.group(
    cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__)
def _verbs() -> None:
    """A black box and task memory for ROS 2 robots.

    If you are new, start with `demo`, or with `init` on your own robot or bag.
    For examples of a verb, add --help after it.
    """


def run_verb(arguments: list[str], name: str) -> int:
    try:
        return _verbs.main(arguments, name, standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return 130
