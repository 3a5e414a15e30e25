"""The verb that tells whether the robot is getting better."""

import time
from collections.abc import Sequence
from typing import get_args

import click

from memory_layer.base.text import joined
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_json, print_line, print_table
from memory_layer.cli.filters import query_options
from memory_layer.stats import formatting
from memory_layer.stats.comparison import MEASURES, RateSample, VersionComparison, compare_versions
from memory_layer.stats.summary import GroupBy, GroupStats, summarize
from memory_layer.timeline.filters import Query

_HEADINGS = ("SUCCESS (95% RANGE)", "FIRST TRY", "FAILURES", "MTBF", "TAKEOVERS", "PER HOUR")


def _cells(row: GroupStats) -> tuple[object, ...]:
    return (
        row.group or "(none)",
        row.runs,
        formatting.rate_and_range(row.success_rate, row.success_interval),
        formatting.percent(row.first_try_rate),
        row.failures,
        formatting.duration(row.mean_time_between_failures),
        row.takeovers,
        formatting.number(row.takeovers_per_hour),
        formatting.duration(60 * row.operator_minutes),
        formatting.duration(row.cycle_time_median),
        formatting.duration(row.cycle_time_p90),
    )


def _print_groups(by: GroupBy, rows: Sequence[GroupStats], empty: str = "") -> None:
    runs = "ATTEMPTS" if by == "phase" else "RUNS"
    headings = (by.upper(), runs, *_HEADINGS, "OPERATOR", "CYCLE", "CYCLE P90")
    print_table(headings, map(_cells, rows), empty=empty)


def _sample(sample: RateSample) -> str:
    return f"{sample.rate:.1%} of {sample.runs}"


def _print_comparison(found: VersionComparison) -> None:
    print_line(found.summary)
    if found.comparisons:
        rows = [
            (
                joined(each.task, each.phase),
                MEASURES[each.measure],
                *map(_sample, (each.a, each.b)),
                formatting.p_value(each.p_value),
                each.better
                or f"unclear; {each.runs_needed} runs of each would show a difference of "
                f"{each.points} points",
            )
            for each in found.comparisons
        ]
        print()
        print_table(("TASK/PHASE", "MEASURE", found.a, found.b, "ADJUSTED P", "BETTER"), rows)
    print()
    _print_groups("version", found.versions)
    if found.not_compared:
        print_line(f"tasks that only one version has finished: {', '.join(found.not_compared)}")


@click.command()
@click.option(
    "--by",
    type=click.Choice(get_args(GroupBy), case_sensitive=False),
    help="How to group the rows. Default: task.",
)
@click.option(
    "--compare",
    "versions",
    nargs=2,
    metavar="A B",
    help="Show which of two versions is better, where, and whether it could be chance.",
)
@query_options
@common.json_option
@common.archive_options
def stats(
    place: Place, by: GroupBy | None, versions: tuple[str, str] | None, query: Query, as_json: bool
) -> None:
    """Show success rates, takeovers, time between failures and cycle times.

    \b
    Examples:
      memory-layer stats --by phase --since 1w
      memory-layer stats --compare v1 v2

    The figures come from the log. --since and --until choose tasks by their start time. MTBF is the
    mean working time between failed attempts. CYCLE is the median time of a success, and CYCLE P90
    is the 90th percentile.
    """
    if by and versions:
        raise click.UsageError("--compare always groups by task and phase: leave out --by")
    with (archive := place.archive()).counts(query) as counts:
        rows = summarize(counts, "version" if versions else by or "task", time.time())
        comparison = versions and compare_versions(counts, *versions, rows)
    if counts.warning:
        common.warn(counts.warning)
    if as_json:
        print_json(comparison or rows)
    elif comparison:
        _print_comparison(comparison)
    else:
        such = "such " if query != Query() else ""
        _print_groups(by or "task", rows, f"no {such}tasks in the log of {archive}")
