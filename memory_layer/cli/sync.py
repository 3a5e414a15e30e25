"""The verb that sends a robot's memory to the fleet."""

import contextlib
import dataclasses
import os
import sqlite3
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.stopping import on_stop
from memory_layer.cli import common
from memory_layer.cli.common import Place, say
from memory_layer.config.fleet import LEAST_BANDWIDTH, FleetSettings, parse_bandwidth
from memory_layer.config.setup import Setup, check_namespace, load_setup
from memory_layer.fleet.preview import preview
from memory_layer.fleet.privacy import privacy_of
from memory_layer.timeline.log import LenientReader

if TYPE_CHECKING:
    from memory_layer.fleet.uplink import Uplink

_KINDS = ("cases", "events", "episodes", "takeovers", "labels", "lessons")


def _bandwidth(_: click.Context, __: click.Parameter, given: str | None) -> int | None:
    try:
        bandwidth = None if given is None else parse_bandwidth(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if bandwidth is not None and bandwidth < LEAST_BANDWIDTH:
        raise click.BadParameter(
            f"that is {bandwidth} bytes a second: give 1kB or more, such as 2MB"
        )
    return bandwidth


def _setup(place: Place, config: str, bandwidth: int | None) -> tuple[Setup, FleetSettings]:
    """It has the id and namespace that the nodes last ran with. Their privacy rules come too."""
    setup = load_setup(config=config, data_dir=place.given, namespace=place.namespace)
    with contextlib.closing(LenientReader(setup.data_dir.require().log)) as log:
        running = log.running()
    settings = setup.config.fleet
    of_nodes = FleetSettings.model_validate(running.get("private") or {})
    if lacking := [key for key in of_nodes.private if key not in settings.private]:
        raise MemoryLayerError(
            f"the nodes last ran with fleet.{lacking[0]}, which keeps something private: "
            "give a --config that has it"
        )
    settings = settings.model_copy(update={"bandwidth": bandwidth or settings.bandwidth})
    setup = dataclasses.replace(
        setup,
        robot_id=running.get("robot_id", setup.robot_id),
        namespace=check_namespace(running.get("namespace", setup.namespace)),
        config=setup.config.model_copy(update={"fleet": settings}),
    )
    return setup, of_nodes


def _check_rules(
    setup: Setup, of_nodes: FleetSettings, *, show: bool, as_json: bool, force: bool
) -> None:
    """What has been sent can't be unsent, so a rule that looks mistaken stops everything."""
    found = preview(privacy_of(setup), setup.data_dir, of_nodes)
    effects, topics, keys = found.effects, found.topics, found.keys
    if show and as_json:
        rules = list(map(dataclasses.asdict, effects))
        common.print_json({"rules": rules, "topics": topics, "keys": keys})
    elif show:
        rows = [(each.key, each.rule, ", ".join(each.hides) or "nothing") for each in effects]
        common.print_table(("KEY", "RULE", "HIDES"), rows, empty="no rule hides a topic or a key")
        say(f"topics that are sent as they are: {', '.join(topics) or 'none'}")
        if setup.config.fleet.mask_keys:
            say(f"keys that are sent as they are: {', '.join(keys) or 'none'}")
    slips = [] if force else list(found.mistakes)
    for each in effects:
        idle = f"{each.rule} in fleet.{each.key} hides nothing in the newest cases and events"
        if each.meant and not force:
            slips.append(f"{idle}; was it meant to match {each.meant}?")
        elif not each.hides and not show:
            common.warn(idle)
    if slips:
        raise MemoryLayerError("\n".join([*slips, "nothing was sent: mend that, or give --force"]))


def _follow(one_pass: Callable[[], "Uplink"], every: float) -> None:
    said: list[str] = []
    while True:
        try:
            problems = one_pass().problems
        except (MemoryLayerError, OSError, sqlite3.Error) as error:
            problems = [str(error)]
        if problems != said:
            for problem in problems:
                common.warn(f"{problem}; it will be tried again")
        said = problems
        time.sleep(every)


@click.command()
@click.option("--fleet", "url", metavar="URL", help="Default: the configuration's fleet.url.")
@click.option("--config", default="", metavar="FILE", help="For its `fleet` section.")
@click.option(
    "--bandwidth",
    metavar="SIZE",
    callback=_bandwidth,
    help="The most to send in a second. Default: 2MB.",
)
@click.option(
    "--follow", "-f", is_flag=True, help="Keep going, as a service, and outlast any outage."
)
@click.option("--dry-run", is_flag=True, help="Send nothing: show what the privacy rules hide.")
@click.option("--force", is_flag=True, help="Send, though the privacy rules look mistaken.")
@common.json_option
@common.place_options
def sync(
    place: Place,
    url: str | None,
    config: str,
    bandwidth: int | None,
    follow: bool,
    dry_run: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Send case files to the fleet's store, and the index to its database."""
    os.umask(0o077)
    os.nice(19)
    setup, of_nodes = _setup(place, config, bandwidth)
    if dry_run or setup.config.fleet.private:
        _check_rules(setup, of_nodes, show=dry_run, as_json=as_json, force=force)
    if dry_run:
        return
    if not (url := url or setup.config.fleet.url):
        raise click.UsageError("give --fleet URL, or a --config that has fleet.url")
    common.need_fleet()
    from memory_layer.fleet.database import Database
    from memory_layer.fleet.sync import sync_once

    database = Database(url)
    on_stop()
    setup.data_dir.create()
    with setup.data_dir.lock("sync"):
        if follow:
            _follow(lambda: sync_once(setup, database, common.tell), setup.config.fleet.every)
        done = sync_once(setup, database, common.tell)
    if as_json:
        common.print_json({kind: done.sent[kind] for kind in _KINDS})
    else:
        say("sent " + ", ".join(f"{done.sent[kind]} {kind}" for kind in _KINDS))
    if done.problems:
        raise MemoryLayerError("\n".join(done.problems))
