"""The list of verbs. Each is imported only when it is used."""

import importlib
import keyword

import click

from memory_layer import __version__
from memory_layer.base.dependencies import need_libraries
from memory_layer.base.errors import choices

# The summaries are here, so that `--help` imports no verb.
_GROUPS = {
    "Get started": {
        "demo": ("demo", "Watch a simulated humanoid walk and fall, and get its cases."),
        "init": ("init", "Write a configuration for a running robot or a bag."),
        "baseline": ("baseline", "Learn how the robot behaves when it is healthy."),
        "check": ("check", "Check a configuration or a task table."),
        "run": ("run", "Start the four nodes."),
        "status": ("status", "Show each node and topic."),
        "schema": ("schema", "Print the JSON Schemas of the payloads."),
    },
    "Operate a robot": {
        "serve": ("serve", "Serve the console, for a browser."),
        "dump": ("dump_and_emit", "Capture a case now."),
        "emit": ("dump_and_emit", "Log an event."),
        "takeover": ("operator", "Log that an operator is driving."),
        "correction": ("operator", "Note what the operator did."),
        "release": ("operator", "End a takeover."),
        "resume": ("operator", "Go on with a task that waits for a person."),
        "abort": ("operator", "Give up a task."),
        "mute": ("operator", "Make no automatic cases for a while."),
    },
    "See what happened": {
        "cases": ("cases", "List cases."),
        "events": ("events", "List events."),
        "tasks": ("tasks", "List tasks."),
        "task": ("tasks", "Show one task's phases and attempts."),
        "takeovers": ("tasks", "Count takeovers and their time."),
        "stats": ("stats", "Show success rates and cycle times, or compare two versions."),
        "buckets": ("cases", "Group failures, and follow them by version."),
    },
    "Find the cause": {
        "show": ("show", "Show a case and the verdict on it."),
        "report": ("report", "Write an HTML report on a case, or on all buckets."),
        "similar": ("labels", "Find cases that failed in the same way."),
        "label": ("labels", "Label or pin a case."),
    },
    "Run it again": {
        "replay": ("replay", "Play a case in Gazebo, or to your own nodes."),
        "rerun": ("rerun", "Run a case against other tables, nodes or a simulation."),
        "compare": ("rerun", "Show where two cases diverge."),
        "pool": ("pool", "Keep cases as regression tests."),
        "regress": ("pool", "Rerun the pool."),
    },
    "Plan and learn": {
        "plan": ("plan", "Keep a work order as steps, revise it, and ask about it."),
        "episodes": ("episodes", "List finished tasks, with their rewards."),
        "episode": ("episodes", "Show one episode's events."),
        "reflect": ("lessons", "Learn from the episodes now."),
        "recall": ("lessons", "Give the best lessons for a question."),
        "lessons": ("lessons", "List, explain and forget lessons."),
        "mcp": ("mcp", "Serve the memory to a model."),
    },
    "Move data": {
        "scan": ("scan", "Cut cases from existing bags."),
        "import": ("importing", "Add cases copied from a robot."),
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
    """A black box and task memory for ROS 2 robots."""


def run_verb(arguments: list[str], name: str) -> int:
    try:
        return _verbs.main(arguments, name, standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return 130
