"""The verb that plays a case, in Gazebo or to live nodes."""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from memory_layer.base.dependencies import need_ros
from memory_layer.base.isolation import command_to_join, isolate_this_process
from memory_layer.base.payload import Json
from memory_layer.base.stop_signals import on_stop
from memory_layer.base.units import parse_duration
from memory_layer.cases.recording import Recording
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place, warn
from memory_layer.gazebo.player import PlayOptions
from memory_layer.gazebo.replay import GazeboReplay
from memory_layer.ros.transport.profile import middleware

_FOR_GAZEBO = ("urdf", "base", "headless", "frames", "video")
_FOR_NODES = ("domain", "include", "wait")
_USUAL_DOMAIN = 77


def _offset(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    try:
        if text is None:
            return None
        return parse_duration(text.lstrip("-")) * (-1 if text[:1] == "-" else 1)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _narrator(
    recording: Recording, start: float, advance: Callable[[float], object], quiet: bool
) -> Callable[[float], None]:
    """Gives a function to call as time passes, which prints the events."""
    later = (event for event in recording.events if recording.when(event) >= start)
    coming, reached = deque(sorted(later, key=recording.when)), start
    say = common.print_note if quiet else common.print_line

    def passing(now: float) -> None:
        nonlocal reached
        advance(now - reached)
        reached = now
        while coming and recording.when(coming[0]) <= now + 0.01:
            event = coming.popleft()
            say(f"{recording.when(event):+7.2f} s  {event.headline()}")

    return passing


def _in_gazebo(
    recording: Recording, span: tuple[float, float], speed: float | None, quiet: bool, options: Json
) -> Json:
    replay = GazeboReplay(recording, span, options["urdf"], options["base"])
    for warning in replay.warnings():
        warn(warning)
    unseen = quiet or options["headless"] or options["frames"] or options["video"]
    window = bool(os.environ.get("DISPLAY")) and not unseen
    video = options["video"] and common.output_path(options["video"], "replay.mp4")
    times = replay.trajectory.times
    with common.progress("replaying", times[-1] - times[0]) as advance:
        found = replay.play(
            PlayOptions(window, speed or (1.0 if window else None), options["frames"], video),
            _narrator(recording, times[0], advance, quiet),
            lambda: common.print_note("close Gazebo's window to end"),
        )
    if not quiet:
        common.print_line(
            f"{found['joints_matched']} joints; Gazebo's links were within "
            f"{found['link_max_error']:.2g} m of the URDF's kinematics; the base pose is from "
            f"{found['base_from'] or 'the feet'}"
        )
    return found


def _to_nodes(
    recording: Recording, span: tuple[float, float], speed: float | None, quiet: bool, options: Json
) -> Json:
    need_ros()
    domain = isolate_this_process(_USUAL_DOMAIN, options["domain"])
    from memory_layer.ros.replay.to_nodes import replay_to_nodes, topics_left_out

    left_out = topics_left_out(recording, options["include"])
    common.print_note(f"to listen: {command_to_join(os.environ, middleware(os.environ))}")
    if left_out:
        common.print_note(f"left out, because they could move a robot: {', '.join(left_out)}")
    with common.progress("replaying", span[1] - span[0]) as advance:
        passing = _narrator(recording, span[0], advance, quiet)
        found = replay_to_nodes(
            recording, span, left_out, speed or 1, passing, warn, wait=options["wait"]
        )
    return {"domain": domain} | found


@click.command()
@click.argument("case")
@click.option("--gazebo", is_flag=True, help="Show the case on the robot's model in Gazebo.")
@click.option(
    "--speed",
    type=Number(0.01, 1000),
    metavar="FACTOR",
    help="1 is real time. Default: 1, or as fast as possible if Gazebo has no window.",
)
@click.option(
    "--start",
    callback=_offset,
    metavar="TIME",
    help="Where to start, relative to the trigger: -2s is 2 s before it.",
)
@click.option(
    "--end",
    callback=_offset,
    metavar="TIME",
    help="Where to end, relative to the trigger, such as 1s.",
)
@click.option(
    "--urdf",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="With --gazebo: the robot's model. Default: the case's /robot_description.",
)
@click.option(
    "--base", metavar="TOPIC", help="With --gazebo: the topic with the pose of the base, or `imu`."
)
@click.option("--headless", is_flag=True, help="With --gazebo: do not open a window.")
@click.option(
    "--frames",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="With --gazebo: save PNG frames in this folder.",
)
@click.option("--video", metavar="FILE", help="With --gazebo: save a video, such as fall.mp4.")
@click.option(
    "--domain",
    type=click.IntRange(0, 232),
    metavar="N",
    help=f"The ROS domain to publish in. Default: {_USUAL_DOMAIN}, or another if that is in use.",
)
@click.option(
    "--include",
    multiple=True,
    metavar="TOPIC",
    help="Also publish this topic, or all with the role `command` or `operator`. Can be repeated.",
)
@click.option("--wait", is_flag=True, help="Start only after a node has subscribed.")
@common.json_option
@common.archive_options
def replay(
    place: Place,
    case: str,
    gazebo: bool,
    speed: float | None,
    start: float | None,
    end: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Play a case in Gazebo, or publish its topics to your nodes.

    \b
    Examples:
      memory-layer replay CASE --gazebo --start -2s --end 1s --video fall.mp4
      memory-layer replay CASE --wait

    Without --gazebo, the topics and /clock are published on this computer only. Topics that could
    move a robot are left out, unless you give --include.
    """
    for name in _FOR_NODES if gazebo else _FOR_GAZEBO:
        if options[name]:
            problem = "has no effect with" if gazebo else "needs"
            raise click.UsageError(f"--{name} {problem} --gazebo")
    on_stop()
    recording = Recording(place.archive(must_exist=False).folder(case))
    span = recording.span(start, end)
    for problem in recording.problems:
        warn(problem)
    found = (_in_gazebo if gazebo else _to_nodes)(recording, span, speed, as_json, options)
    if as_json:
        common.print_json({"case_id": recording.manifest.case_id, **found})
