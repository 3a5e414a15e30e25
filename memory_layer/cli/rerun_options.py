"""The options that say what a case is run again with."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from memory_layer.base.stop_signals import on_stop
from memory_layer.base.units import NS
from memory_layer.cases.recording import Recording
from memory_layer.cli import common
from memory_layer.cli.common import Number
from memory_layer.rerun.rerun import Rerun
from memory_layer.rerun.trial import ProgramOutput, RerunKind, Trial

Run = Callable[[Recording], Rerun]
_FILE = click.Path(path_type=Path, dir_okay=False, resolve_path=True)
_OPTIONS = (
    click.option(
        "--config",
        type=_FILE,
        help="The configuration to use. Default: the one stored in the case.",
    ),
    click.option(
        "--table",
        "tables",
        type=_FILE,
        multiple=True,
        help="A task table that replaces the table with the same name. Can be repeated.",
    ),
    click.option(
        "--with",
        "nodes",
        metavar="COMMAND",
        help="A command that starts your nodes. They receive the recorded inputs.",
    ),
    click.option(
        "--simulate",
        metavar="COMMAND",
        help="A command that starts your simulation. It receives the initial state and the "
        "recorded commands.",
    ),
    click.option(
        "--publishes",
        "outputs",
        multiple=True,
        metavar="TOPIC",
        help="An output topic of the program. Can be repeated. Default: all that it publishes.",
    ),
    click.option("--version", help="A name for the version that you test."),
    click.option(
        "--domain",
        type=click.IntRange(0, 232),
        metavar="N",
        help="The program's ROS domain. Default: 0, in the sandbox.",
    ),
    click.option(
        "--speed",
        type=Number(0.01, 100),
        default=1.0,
        metavar="FACTOR",
        help="The speed, for a program that follows the case's clock. Default: 1 (real time).",
    ),
    click.option(
        "--no-sandbox",
        is_flag=True,
        help="Run the program on this computer's network, where it can reach a real robot.",
    ),
)


def trial_options(verb: Callable[..., Any]) -> Callable[..., Any]:
    """The verb gets one function, `run`."""

    @functools.wraps(verb)
    def with_run(
        *arguments: Any, nodes: str | None, simulate: str | None, no_sandbox: bool, **options: Any
    ) -> Any:
        if nodes and simulate:
            raise click.UsageError("give --with or --simulate, not both")
        if any(command is not None and not command.strip() for command in (nodes, simulate)):
            raise click.UsageError("the command to run is empty")
        for_a_program = no_sandbox or options["outputs"] or options["domain"] is not None
        if for_a_program and not (nodes or simulate):
            raise click.UsageError(
                "--publishes, --domain and --no-sandbox need --with or --simulate"
            )
        on_stop()
        kind: RerunKind = "nodes" if nodes else "simulation" if simulate else "configuration"
        config, tables, version = map(options.pop, ("config", "tables", "version"))
        trial = Trial(config, tables, version, kind, nodes or simulate)
        live = {key: options.pop(key) for key in ("outputs", "domain", "speed")}
        live["outputs"] = [f"/{name.lstrip('/')}" for name in live["outputs"]]

        def run(recording: Recording) -> Rerun:
            if not trial.command:
                return Rerun(recording, trial, ProgramOutput())
            from memory_layer.ros.replay.sandbox import run_program

            trial.setup(recording.manifest)  # a mistake in a file should not wait for the program
            seconds = (recording.bag.end - recording.bag.start) / NS
            with common.progress(recording.manifest.case_id, seconds) as advance:
                output = run_program(
                    recording, trial, **live, sandbox=not no_sandbox, advance=advance
                )
            return Rerun(recording, trial, output)

        return verb(*arguments, run=run, **options)

    return common.with_options(with_run, _OPTIONS)
