"""Verbs for lessons."""

import warnings
from typing import Any, get_args

import click
import yaml

from memory_layer.base.payload import Json
from memory_layer.base.text import in_brief, joined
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
@click.option("--mid-task", is_flag=True, help="Don't wait for running tasks to end.")
@click.option(
    "--embeddings/--no-embeddings",
    default=None,
    help="From now on, also recall by meaning. It downloads a model.",
)
@click.option(
    "--model",
    metavar="NAME",
    help=f"A sentence-transformers model or folder. Default: {DEFAULT_MODEL}.",
)
@common.json_option
@common.place_options
def reflect(
    place: Place, mid_task: bool, embeddings: bool | None, model: str | None, as_json: bool
) -> None:
    """Learn from the finished episodes now, and propose edits to the task tables."""
    chosen = model or (None if embeddings is None else DEFAULT_MODEL * embeddings)
    with Experience(place.existing().path) as experience:
        found = experience.reflect(mid_task=mid_task, model=chosen)
    if found["postponed"]:
        common.warn("a task is running, so the rest is left for later; --mid-task goes on anyway")
    if as_json:
        print_json(found)
        return
    print_line(f"{found['episodes']} new episodes; {found['archived']} lessons archived")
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
@click.option("--task", help="A task's name.")
@click.option("--phase")
@click.option("--code")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    callback=common.named_values,
    metavar="NAME=VALUE",
    help="Repeatable.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    help="0 for all that fit in the tokens.",
)
@click.option("--tokens", type=click.IntRange(1), default=500, show_default=True)
@common.json_option
@common.archive_options
def recall(
    place: Place, text: tuple[str, ...], limit: int, as_json: bool, **situation: Any
) -> None:
    """Give the few best lessons for a question or a situation."""
    if not text and not any(situation[key] for key in ("task", "phase", "code")):
        raise click.UsageError("give some TEXT, or --task, --phase or --code")
    found = place.archive().recall(" ".join(text), limit=limit or 1000, **situation)
    if as_json:
        print_json(found)
    else:
        _print_lessons(found, "no lesson bears on that")


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names_one = args and (not args[0].startswith("-") or args[0] in ("-h", "--help"))
        return super().parse_args(ctx, args if names_one else ["list", *args])


@click.group(cls=_ListsByDefault)
def lessons() -> None:
    """List, explain and forget lessons."""


@lessons.command("list")
@click.option("--task", help="A task's name.")
@click.option("--kind", type=click.Choice(get_args(LessonKind)))
@click.option("--all", "everything", is_flag=True, help="Archived and forgotten ones too.")
@common.limit_option
@common.json_option
@common.place_options
def list_(
    place: Place, task: str | None, kind: str | None, everything: bool, limit: int, as_json: bool
) -> None:
    """List lessons, the surest first."""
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
    """Show a lesson with its trigger and its source episodes."""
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
    wordings = common.listed("also worded", lesson.wordings)
    print_table(("", ""), [*rows.items(), *wordings, *common.listed("episodes", lines)])


@lessons.command()
@click.argument("lesson_id", metavar="LESSON")
@click.option("--undo", is_flag=True, help="Bring it back.")
@common.place_options
def forget(place: Place, lesson_id: str, undo: bool) -> None:
    """Never recall a lesson again, even if its evidence recurs."""
    with Store.writing(place.existing().lessons) as store, store.transaction():
        lesson = LessonTable(store).forget(lesson_id, undo=undo)
    print_line(f"{'kept' if undo else 'forgotten'}: {lesson.sentence()}")


@lessons.command()
@common.json_option
@common.place_options
def stats(place: Place, as_json: bool) -> None:
    """Count episodes and lessons."""
    with up_to_date(place.existing()) as store:
        found = LessonTable(store).statistics()
    if as_json:
        print_json(found)
    else:
        print_table(
            ("", ""), [(k, in_brief(v) if isinstance(v, dict) else v) for k, v in found.items()]
        )
