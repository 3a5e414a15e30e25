"""The verbs under `plan`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import Json
from memory_layer.base.text import in_brief
from memory_layer.base.times import local_time
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place, print_json, print_line, print_table
from memory_layer.plans import store, views
from memory_layer.plans.llm import propose
from memory_layer.plans.model import PlanRecord, Progress
from memory_layer.plans.questions import ask
from memory_layer.query.tasks import slots_by_task
from memory_layer.ros.client.connect import change_plan
from memory_layer.timeline.log import LogReader

_Verb = Callable[..., Any]


@click.group()
def plan() -> None:
    """Keep a work order as a tree of steps, change it, and ask about it.

    \b
    Examples:
      memory-layer plan add cup --task pick --work-order order-7
      memory-layer plan show
    """


def _on_a_plan(verb: _Verb) -> _Verb:
    which = click.option(
        "--work-order", "-w", help="The work order of the plan. Default: the only plan in progress."
    )
    return which(common.json_option(common.place_options(verb)))


def _read(place: Place, work_order: str | None, *, create: bool = False) -> PlanRecord:
    with LogReader(place.data_dir.log) as log:
        return store.find(log, work_order, create=create)


def _send(
    place: Place, work_order: str | None, as_json: bool, operations: list[Json], **more: Any
) -> None:
    command = {"work_order": work_order, "operations": operations, "by": common.user()}
    reply = change_plan(place.data_dir, place.namespace, **command, **more)
    for warning in reply["warnings"]:
        common.warn(warning)
    if as_json:
        print_json(reply["plan"] | {"now_stale": reply["now_stale"]})
        return
    print("\n".join(views.tree(Progress(_read(place, reply["plan"]["work_order"])))))
    if reply["now_stale"]:
        print_line(f"done by the robot, and now stale: {', '.join(reply['now_stale'])}")


def _operation(op: str, summary: str, *parameters: Callable[[_Verb], _Verb]) -> None:
    def send(place: Place, work_order: str | None, as_json: bool, **arguments: Any) -> None:
        given = {k: v for k, v in arguments.items() if v not in (None, ()) or k == "value"}
        _send(place, work_order, as_json, [{"op": op, **given}])

    settings = {"ignore_unknown_options": op == "set"}  # its value may be negative
    plan.command(op, help=summary, context_settings=settings)(
        common.with_options(_on_a_plan(send), parameters)
    )


_step = click.argument("step")
_details = (
    click.option(
        "--task", help="The task that performs the step. A step without a task is a group."
    ),
    click.option("--title", help="A description of the step."),
    click.option(
        "--slot",
        "slots",
        multiple=True,
        callback=common.named_values,
        metavar="NAME=VALUE",
        help="A value for the task, such as target=cup. Can be repeated.",
    ),
)
_operation(
    "add",
    """Add a step to the plan.

    \b
    Examples:
      memory-layer plan add cup --task pick --slot target=cup --work-order order-7
      memory-layer plan add box --task pack --after cup

    A new work order starts a new plan.
    """,
    _step,
    *_details,
    click.option("--parent", metavar="STEP", help="The group that contains the step."),
    click.option(
        "--after",
        multiple=True,
        metavar="STEP",
        help="A step that must be done first. Can be repeated.",
    ),
)
_operation(
    "depend",
    """Make STEP wait until the step ON is done.

    \b
    Examples:
      memory-layer plan depend box cup
    """,
    _step,
    click.argument("on"),
    click.option("--remove", is_flag=True, help="Remove this dependency."),
)
_operation(
    "merge",
    """Merge STEP into the step INTO, which is the same work.

    \b
    Examples:
      memory-layer plan merge cup_again cup
    """,
    _step,
    click.argument("into"),
)
_operation(
    "replace",
    """Replace STEP with a new step called BY.

    \b
    Examples:
      memory-layer plan replace cup mug --slot target=mug
    """,
    _step,
    click.argument("by"),
    *_details,
)
_operation(
    "rollback",
    """Mark STEP and all steps under it as rolled back.

    \b
    Examples:
      memory-layer plan rollback cup

    Steps that depend on STEP wait until it is replaced.
    """,
    _step,
)
_operation(
    "undo",
    """Undo the last change to the plan.

    \b
    Examples:
      memory-layer plan undo
    """,
)
_operation(
    "set",
    """Set a slot (a named value) of the plan or of one step.

    \b
    Examples:
      memory-layer plan set target mug --step cup
    """,
    click.argument("slot"),
    click.argument("value", callback=lambda _, __, text: common.typed(text)),
    click.option(
        "--step", metavar="STEP", help="The step that has the slot. Default: the plan itself."
    ),
)


def _question(question: str, summary: str, *parameters: Callable[[_Verb], _Verb]) -> None:
    def answer(
        place: Place,
        work_order: str | None,
        as_json: bool,
        step: str | None = None,
        slot: str | None = None,
    ) -> None:
        found = ask(Progress(_read(place, work_order)), question, step, slot)
        if as_json:
            print_json(found)
        else:
            for line in found["text"].split("\n"):
                print_line(line)

    plan.command(question, help=summary)(common.with_options(_on_a_plan(answer), parameters))


_question(
    "ready",
    """List the steps that can start now.

    \b
    Examples:
      memory-layer plan ready
    """,
)
_question(
    "blocked",
    """Show which steps are blocked, and what blocks them.

    \b
    Examples:
      memory-layer plan blocked
      memory-layer plan blocked box
    """,
    click.argument("step", required=False),
)
_question(
    "replaced",
    """Show which step replaced STEP.

    \b
    Examples:
      memory-layer plan replaced cup
    """,
    _step,
)
_question(
    "before",
    """Show the earlier value of a slot.

    \b
    Examples:
      memory-layer plan before target --step mug
    """,
    click.argument("slot"),
    click.option(
        "--step", metavar="STEP", help="The step that has the slot. Default: the plan itself."
    ),
)


@plan.command()
@click.option("--mermaid", is_flag=True, help="Print a Mermaid diagram.")
@click.option(
    "--digest",
    type=click.IntRange(30),
    metavar="TOKENS",
    help="Print a summary for a prompt, of at most this many tokens.",
)
@_on_a_plan
def show(
    place: Place, work_order: str | None, mermaid: bool, digest: int | None, as_json: bool
) -> None:
    """Show the plan as a tree.

    \b
    Examples:
      memory-layer plan show
      memory-layer plan show --digest 300
    """
    progress = Progress(_read(place, work_order))
    if mermaid:
        text = views.mermaid(progress)
    elif digest:
        text = views.digest(progress, digest)
    else:
        text = "\n".join(views.tree(progress))
    if as_json:
        print_json(progress.view() | {"text": text})
    else:
        print(text)


@plan.command()
@_on_a_plan
def history(place: Place, work_order: str | None, as_json: bool) -> None:
    """List every change to the plan, including undone changes.

    \b
    Examples:
      memory-layer plan history
    """
    changes = _read(place, work_order).changes
    if as_json:
        print_json([change.model_dump(exclude={"before"}) for change in changes])
        return
    rows = [
        (n, local_time(c.wall_time), c.by, "undone" if c.undone else "", in_brief(each))
        for n, c in enumerate(changes, 1)
        for each in c.operations
    ]
    print_table(("", "WHEN", "BY", "", "OPERATION"), rows)


@plan.command("list")
@common.limit_option
@common.json_option
@common.place_options
def list_(place: Place, limit: int, as_json: bool) -> None:
    """List the plans.

    \b
    Examples:
      memory-layer plan list
    """
    with LogReader(place.existing().log) as log:
        found = [Progress(each) for each in store.plans(log, limit)]
    if as_json:
        print_json([each.view() for each in found])
    else:
        orders = [(each.plan.work_order, each) for each in found]
        rows = [(name, len(each.plan.steps) - 1, each.describe(name)) for name, each in orders]
        print_table(("WORK ORDER", "STEPS", "STATUS"), rows, empty="no plans")


@plan.command()
@click.argument("instruction")
@click.option(
    "--url",
    envvar="MEMORY_LAYER_LLM_URL",
    show_envvar=True,
    required=True,
    help="An OpenAI-compatible endpoint, such as http://localhost:8080/v1.",
)
@click.option(
    "--model",
    envvar="MEMORY_LAYER_LLM_MODEL",
    show_envvar=True,
    required=True,
    help="The name of the language model.",
)
@click.option(
    "--config",
    type=click.Path(path_type=Path, resolve_path=True),
    metavar="FILE",
    help="The configuration that lists the tasks. Default: the last one that the nodes used.",
)
@click.option(
    "--timeout",
    type=Number(0.1, 3600),
    default=60.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for the model.",
)
@click.option("--yes", "-y", is_flag=True, help="Apply the changes without asking.")
@_on_a_plan
def tell(
    place: Place,
    instruction: str,
    work_order: str | None,
    config: Path | None,
    yes: bool,
    as_json: bool,
    **endpoint: Any,
) -> None:
    """Ask a language model to change the plan.

    \b
    Examples:
      memory-layer plan tell "pack a bowl too" --url http://localhost:8080/v1 --model NAME

    The proposed changes are shown, and are applied only if you agree. If the model needs an API
    key, set $MEMORY_LAYER_LLM_KEY.
    """
    if not (tasks := slots_by_task(place.data_dir, config)):
        raise MemoryLayerError(
            "no task table is known: give --config, or run the nodes with one first"
        )
    before = _read(place, work_order, create=True)
    wanted, after = propose(before, instruction, tasks, **endpoint)
    operations = [each.model_dump(exclude_defaults=True) for each in wanted]
    proposed = (json.dumps(each, ensure_ascii=False) for each in operations)
    for line in (*proposed, "", *views.tree(Progress(after))):
        common.print_note(line)
    if not yes:
        print("Apply these? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise MemoryLayerError("nothing was changed")
    _send(place, before.work_order, as_json, operations, revision=len(before.changes))
