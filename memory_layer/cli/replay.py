"""The verb that plays a case, in Gazebo or to live nodes."""

import os
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from memory_layer.base.dependencies import need_ros
from memory_layer.base.errors import MemoryLayerError, choices
from memory_layer.base.isolation import isolated
from memory_layer.base.stop_signals import on_stop
from memory_layer.base.units import parse_duration, to_ns
from memory_layer.cases import motion
from memory_layer.cases.recording import Recording
from memory_layer.cli import common
from memory_layer.cli.common import Number, Place, warn
from memory_layer.gazebo.install import find_gazebo
from memory_layer.gazebo.player import GazeboPlayer, PlayOptions
from memory_layer.gazebo.trajectory import Trajectory
from memory_layer.gazebo.urdf import RobotModel

_FOR_GAZEBO = ("urdf", "base", "headless", "frames", "video")
_FOR_NODES = ("domain", "include", "wait")
_USUAL_DOMAIN = 77
_ROLES = ("command", "operator")


def _offset(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    try:
        return (
            None
            if text is None
            else parse_duration(text.lstrip("-")) * (-1 if text[:1] == "-" else 1)
        )
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _narrator(
    recording: Recording, start: float, advance: Callable[[float], object], quiet: bool
) -> Callable[[float], None]:
    """Gives a function to call as time passes, which prints the events."""
    coming = deque(
        sorted((e for e in recording.events if recording.when(e) >= start), key=recording.when)
    )
    reached = start

    def passing(now: float) -> None:
        nonlocal reached
        advance(now - reached)
        reached = now
        while coming and recording.when(coming[0]) <= now + 0.01:
            event = coming.popleft()
            (common.print_note if quiet else common.print_line)(
                f"{recording.when(event):+7.2f} s  {event.headline()}"
            )

    return passing


def _model(recording: Recording, urdf: Path | None) -> RobotModel:
    text = (
        urdf.read_text(encoding="utf-8", errors="replace")
        if urdf
        else motion.description_of(recording)
    )
    if text is None:
        raise MemoryLayerError("the case has no /robot_description: give --urdf")
    model = RobotModel(text, urdf and urdf.absolute().parent)
    if missing := sorted(model.missing_meshes):
        warn(
            f"{len(missing)} meshes were not found, such as {missing[0]}: stand-in shapes are drawn"
        )
    return model


def _in_gazebo(
    recording: Recording,
    span: tuple[float, float],
    speed: float | None,
    quiet: bool,
    options: dict[str, Any],
) -> dict[str, Any]:
    model = _model(recording, options["urdf"])
    trajectory = Trajectory(recording, model, *span, options["base"])
    unmatched = {
        "not in the model": trajectory.not_in_model,
        "not in the case, so at zero": trajectory.not_in_case,
    }
    for warning in (
        *trajectory.warnings,
        *(f"joints {why}: {', '.join(names)}" for why, names in unmatched.items() if names),
    ):
        warn(warning)
    window = bool(os.environ.get("DISPLAY")) and not (
        options["headless"] or quiet or options["frames"] or options["video"]
    )
    video = options["video"] and common.output_path(options["video"], "replay.mp4")
    stage = GazeboPlayer(
        find_gazebo(),
        model,
        trajectory,
        PlayOptions(window, speed or (1.0 if window else None), options["frames"], video),
    )
    times = trajectory.times
    with common.progress("replaying", times[-1] - times[0]) as advance:
        found = stage.play(
            _narrator(recording, times[0], advance, quiet),
            lambda: common.print_note("close Gazebo's window to end"),
        )
    if not quiet:
        base = trajectory.base_from or "the feet"
        common.print_line(
            f"{len(trajectory.matched)} joints, within {found['joint_rms_error']:.2g} rad RMS; "
            f"the base from {base}"
        )
    return found | {
        "joints_matched": len(trajectory.matched),
        "joints_not_in_model": trajectory.not_in_model,
        "joints_not_in_case": trajectory.not_in_case,
        "meshes_missing": len(model.missing_meshes),
        "base_from": trajectory.base_from,
    }


def _to_nodes(
    recording: Recording,
    span: tuple[float, float],
    speed: float | None,
    quiet: bool,
    options: dict[str, Any],
) -> dict[str, Any]:
    need_ros()
    roles = {name: topic.role for name, (topic, _) in recording.bag.tracks.items()}
    include = options["include"]
    for name in set(include) - {*roles, *_ROLES}:
        raise MemoryLayerError(
            f"the case has no topic {name!r}; {choices(name, [*roles, *_ROLES])}"
        )
    left_out = [
        name for name, role in roles.items() if role != "state" and not {name, role} & set(include)
    ]
    environment = isolated(os.environ, prefer=_USUAL_DOMAIN)
    if options["domain"] is not None:
        environment["ROS_DOMAIN_ID"] = str(options["domain"])
    os.environ.clear()
    os.environ.update(environment)
    from memory_layer.ros.replay.player import Player, replay_node

    common.print_note(
        f"to listen: export ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']} "
        "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"
    )
    if left_out:
        common.print_note(f"left out, since they could move a robot: {', '.join(left_out)}")
    with replay_node() as node:
        player = Player(
            node,
            recording,
            [name for name in roles if name not in left_out],
            recording.zero + to_ns(span[0]),
        )
        for warning in player.warnings:
            warn(warning)
        while options["wait"] and not player.is_heard:
            time.sleep(0.05)
        time.sleep(1)  # for nodes that are already running to find the topics
        with common.progress("replaying", span[1] - span[0]) as advance:
            passing = _narrator(recording, span[0], advance, quiet)
            player.play(
                recording.zero + to_ns(span[1]),
                speed or 1,
                lambda: passing(recording.seconds(player.time)),
            )
        player.flush()
    return {
        "domain": int(environment["ROS_DOMAIN_ID"]),
        "topics": list(player.publishers),
        "left_out": left_out,
        "messages": player.sent,
    }


@click.command()
@click.argument("case")
@click.option("--gazebo", is_flag=True, help="Show it on the robot's model.")
@click.option(
    "--speed",
    type=Number(0.01, 1000),
    help="Default: 1; in a headless Gazebo, all it can.",
)
@click.option(
    "--start", callback=_offset, metavar="TIME", help="After the trigger; -2s is before it."
)
@click.option("--end", callback=_offset, metavar="TIME", help="Likewise.")
@click.option(
    "--urdf",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Default: the case's /robot_description.",
)
@click.option("--base", metavar="TOPIC", help="The topic with the base's pose, or `imu`.")
@click.option("--headless", is_flag=True, help="Open no window.")
@click.option(
    "--frames",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save PNG frames.",
)
@click.option("--video", metavar="FILE", help="Save a video, such as fall.mp4.")
@click.option(
    "--domain",
    type=click.IntRange(0, 232),
    metavar="N",
    help=f"Default: {_USUAL_DOMAIN} if that is unused, or another.",
)
@click.option(
    "--include",
    multiple=True,
    metavar="TOPIC",
    help="Also publish this topic, or the role `command` or `operator`.",
)
@click.option("--wait", is_flag=True, help="Begin once a node has subscribed.")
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
    """Play a case in Gazebo, or publish it with /clock to nodes on this computer."""
    for name in _FOR_NODES if gazebo else _FOR_GAZEBO:
        if options[name]:
            raise click.UsageError(
                f"--{name} {'has no effect with' if gazebo else 'needs'} --gazebo"
            )
    on_stop()
    recording = Recording(place.archive(must_exist=False).folder(case))
    bag = recording.bag
    for problem in recording.problems:
        warn(problem)
    whole = (recording.seconds(recording.first_time), recording.seconds(bag.end))
    span = (
        whole[0] if start is None else max(start, whole[0]),
        whole[1] if end is None else min(end, whole[1]),
    )
    if span[0] >= span[1]:
        raise MemoryLayerError(
            f"nothing lies between that start and end: "
            f"the case runs from {whole[0]:+.1f} s to {whole[1]:+.1f} s"
        )
    found = (_in_gazebo if gazebo else _to_nodes)(recording, span, speed, as_json, options)
    if as_json:
        common.print_json({"case_id": recording.manifest.case_id, **found})
