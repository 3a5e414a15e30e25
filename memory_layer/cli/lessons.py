"""Verbs for lessons."""

import warnings
from typing import Any, get_args

import click
import yaml

from memory_layer.base.payload import Json
from memory_layer.base.text import counted, in_brief, joined
from memory_layer.base.times import local_time
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, print_table
from memory_layer.lessons.embeddings import DEFAULT_MODEL
from memory_layer.lessons.experience import Experience, eras, up_to_date
from memory_layer.lessons.lesson import LessonKind
from memory_layer.lessons.lesson_table import LessonTable
from memory_layer.lessons.store import Store

warnings.showwarning = lambda message, *_, **__: common.warn(message)


def _print_lessons(found: list[Json], empty: str) -> None:
    rows = [
        (each["lesson_id"], f"{each['confidence']:.2f}", each["tier"], each["text"])
        for each in found
    ]
    print_table(("LESSON", "CONFIDENCE", "TIER", ""), rows, empty=empty)


@click.command()
@click.option("--mid-task", is_flag=True, help="Do not wait for running tasks to end.")
@click.option(
    "--embeddings/--no-embeddings",
    default=None,
    help="Turn recall by meaning on or off; the choice is saved. Turning it on downloads a model.",
)
@click.option(
    "--model",
    metavar="NAME",
    help=f"The sentence-transformers model, as a name or a folder. Default: {DEFAULT_MODEL}.",
)
@common.json_option
@common.place_options
def reflect(
    place: Place, mid_task: bool, embeddings: bool | None, model: str | None, as_json: bool
) -> None:
    """Learn lessons from the finished episodes, and propose changes to the task tables.

    \b
    Examples:
      memory-layer reflect
    """
    chosen = model or (None if embeddings is None else DEFAULT_MODEL * embeddings)
    with Experience(place.existing().path) as experience:
        found = experience.reflect(mid_task=mid_task, model=chosen)
    if found["postponed"]:
        common.warn(
            "a task is running, so the rest is left for later; give --mid-task to continue now"
        )
    if as_json:
        print_json(found)
        return
    new, archived = counted(found["episodes"], "new episode"), counted(found["archived"], "lesson")
    print_line(f"{new}; {archived} archived")
    _print_lessons(found["new_lessons"], "no new lessons")
    for each in found["proposals"]:
        print()
        print_line(f"proposed for the top of `{each['table']}` in {each['task']}'s table:")
        row = yaml.safe_dump(
            each["row"], width=1000, default_flow_style=True, sort_keys=False, allow_unicode=True
        )
        print_line("  -", row.strip())
        print_line(f"  # {each['evidence']}")


@click.command()
@click.argument("text", nargs=-1)
@click.option("--task", help="The name of a task.")
@click.option("--phase", help="The name of a phase.")
@click.option("--code", help="A failure code, such as grasp_slip.")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    callback=common.named_values,
    metavar="NAME=VALUE",
    help="An input of the attempt, such as grip_force=0.4. Can be repeated.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    metavar="N",
    help="Show at most N lessons; 0 for all that fit in --tokens.",
)
@click.option(
    "--tokens",
    type=click.IntRange(1),
    default=500,
    show_default=True,
    metavar="N",
    help="The maximum length of the answer, in language model tokens.",
)
@common.json_option
@common.archive_options
def recall(
    place: Place, text: tuple[str, ...], limit: int, as_json: bool, **situation: Any
) -> None:
    """Show the best lessons for a question or a situation.

    \b
    Examples:
      memory-layer recall the box keeps slipping
      memory-layer recall --task pick_and_place --code grasp_slip

    Give TEXT, or at least one of --task, --phase and --code.
    """
    if not text and not any(situation[key] for key in ("task", "phase", "code")):
        raise click.UsageError("give some TEXT, or --task, --phase or --code")
    found = place.archive().recall(" ".join(text), limit=limit or 1000, **situation)
    if as_json:
        print_json(found)
    else:
        _print_lessons(found, "no matching lesson")


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names_one = args and (not args[0].startswith("-") or args[0] in ("-h", "--help"))
        return super().parse_args(ctx, args if names_one else ["list", *args])


@click.group(cls=_ListsByDefault)
def lessons() -> None:
    """List, explain and forget lessons.

    \b
    Examples:
      memory-layer lessons
      memory-layer lessons explain LESSON

    With no command, the lessons are listed.
    """


@lessons.command("list")
@click.option("--task", help="The name of a task.")
@click.option("--kind", type=click.Choice(get_args(LessonKind)), help="Only lessons of this kind.")
@click.option("--all", "everything", is_flag=True, help="Also list archived and forgotten lessons.")
@common.limit_option
@common.json_option
@common.place_options
def list_(
    place: Place, task: str | None, kind: str | None, everything: bool, limit: int, as_json: bool
) -> None:
    """List the lessons, with the highest confidence first.

    \b
    Examples:
      memory-layer lessons list --task pick_and_place
    """
    with Store.reading(place.existing().lessons) as store:
        listed = LessonTable(store).listed(task, kind, limit, everything=everything)
        now = eras(store, place.data_dir)
        found = [lesson.view(now) for lesson in listed]
    if as_json:
        print_json(found)
    else:
        _print_lessons(found, "no lessons: `memory-layer reflect` makes them")


@lessons.command()
@click.argument("lesson_id", metavar="LESSON")
@common.json_option
@common.place_options
def explain(place: Place, lesson_id: str, as_json: bool) -> None:
    """Show a lesson, its trigger and the episodes that it comes from.

    \b
    Examples:
      memory-layer lessons explain LESSON

    LESSON is an id that `lessons list` prints.
    """
    with Store.reading(place.existing().lessons) as store:
        lesson = LessonTable(store).find(lesson_id)
        sources = [episode.row() for episode in store.episodes_with(lesson.episodes)]
        found = lesson.view(eras(store, place.data_dir)) | lesson.model_dump(
            include={"uses", "created"}
        )
    if as_json:
        print_json(found | {"episodes": sources})
        return
    rows = {
        "lesson": found["text"],
        "trigger": in_brief(found["trigger"] | {"when": lesson.when and str(lesson.when)}),
        "confidence": f"{lesson.confidence:.2f}, {lesson.tier}, after {lesson.uses} uses",
        "learnt": joined(local_time(lesson.created), lesson.version, by="; last seen in version "),
    }
    lines = (f"{episode['episode_id']}  {episode['summary']}" for episode in sources)
    wordings = common.listed("other wordings", lesson.wordings)
    print_table(("", ""), [*rows.items(), *wordings, *common.listed("episodes", lines)])


@lessons.command()
@click.argument("lesson_id", metavar="LESSON")
@click.option("--undo", is_flag=True, help="Restore a forgotten lesson.")
@common.place_options
def forget(place: Place, lesson_id: str, undo: bool) -> None:
    """Stop recalling a lesson.

    \b
    Examples:
      memory-layer lessons forget LESSON
      memory-layer lessons forget LESSON --undo

    The lesson stays forgotten, even if there is new evidence for it.
    """
    with Store.writing(place.existing().lessons) as store, store.transaction():
        lesson = LessonTable(store).forget(lesson_id, undo=undo)
    print_line(f"{'kept' if undo else 'forgotten'}: {lesson.sentence()}")


@lessons.command()
@common.json_option
@common.place_options
def stats(place: Place, as_json: bool) -> None:
    """Count the episodes and the lessons.

    \b
    Examples:
      memory-layer lessons stats
    """
    with up_to_date(place.existing()) as store:
        found = LessonTable(store).statistics()
    if as_json:
        print_json(found)
    else:
        print_table(
            ("", ""), [(k, in_brief(v) if isinstance(v, dict) else v) for k, v in found.items()]
        )
