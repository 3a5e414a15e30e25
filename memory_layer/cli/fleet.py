"""Verbs that send a robot's memory to the fleet, and set the fleet up."""

import contextlib
import dataclasses
import os
import sqlite3
import time
from typing import TYPE_CHECKING

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.cli import common
from memory_layer.cli.common import Place, need_fleet, say
from memory_layer.config.fleet import parse_rate
from memory_layer.config.setup import Setup, load_setup
from memory_layer.timeline.log import LenientReader

if TYPE_CHECKING:
    from memory_layer.fleet.database import Database

_url_option = click.option(
    "--fleet", "url", required=True, metavar="URL", help="postgresql://owner@host/database"
)


def _database(url: str) -> "Database":
    need_fleet()
    from memory_layer.fleet.database import Database

    return Database(url)


def _setup(place: Place, config: str, robot_id: str, rate: str | None) -> Setup:
    """The robot's id and privacy are those that its nodes last ran with, unless they are given."""
    setup = load_setup(
        config=config, data_dir=place.given, robot_id=robot_id, namespace=place.namespace
    )
    with contextlib.closing(LenientReader(setup.data_dir.require().log)) as log:
        running = log.running()
    if not config and running.get("private"):
        raise MemoryLayerError(
            "the robot's configuration says what must stay private: give it with --config"
        )
    try:
        settings = setup.config.fleet.model_copy(
            update={"rate": max(1000, parse_rate(rate))} if rate else {}
        )
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--rate") from None
    robot_id = robot_id or running.get("robot_id") or setup.robot_id
    return dataclasses.replace(
        setup, robot_id=robot_id, config=setup.config.model_copy(update={"fleet": settings})
    )


@click.command()
@click.option("--fleet", "url", metavar="URL", help="Default: the configuration's fleet.url.")
@click.option("--config", default="", metavar="FILE", help="For its `fleet` section.")
@click.option("--robot-id", default="", help="Default: the one that the nodes last ran with.")
@click.option("--rate", metavar="SIZE", help="The most to send in a second. Default: 2MB.")
@click.option(
    "--follow", "-f", is_flag=True, help="Keep going, as a service, and outlast any outage."
)
@common.json_option
@common.place_options
def sync(
    place: Place,
    url: str | None,
    config: str,
    robot_id: str,
    rate: str | None,
    follow: bool,
    as_json: bool,
) -> None:
    """Send case files to the fleet's store, and the index to its database."""
    setup = _setup(place, config, robot_id, rate)
    if not (url := url or setup.config.fleet.url):
        raise click.UsageError("give --fleet URL, or a --config that has fleet.url")
    database = _database(url)
    from memory_layer.fleet.sync import sync_once

    os.umask(0o077)
    os.nice(19)
    common.stop_cleanly()
    setup.data_dir.create()
    said: list[str] = []
    with setup.data_dir.lock("sync"):
        while follow:
            try:
                problems = sync_once(setup, database, common.tell).problems
            except (MemoryLayerError, OSError, sqlite3.Error) as error:
                problems = [str(error)]
            for problem in problems if problems != said else ():
                common.warn(f"{problem}; it will be tried again")
            said = problems
            time.sleep(setup.config.fleet.every)
        one = sync_once(setup, database, common.tell)
    sent = {
        kind: one.sent[kind]
        for kind in ("cases", "events", "episodes", "takeovers", "labels", "lessons")
    }
    if as_json:
        common.print_json(sent)
    else:
        say("sent " + ", ".join(f"{count} {kind}" for kind, count in sent.items()))
    if one.problems:
        raise MemoryLayerError("\n".join(one.problems))


@click.group()
def fleet() -> None:
    """Set up the fleet's database, as its owner."""


@fleet.command()
@_url_option
@click.option("--store", metavar="URL", help="Where case files go, such as s3://bucket/prefix.")
@click.option("--endpoint", metavar="URL", help="The S3 server, if it isn't AWS.")
@common.place_options
def init(_: Place, url: str, store: str | None, endpoint: str | None) -> None:
    """Create the schema, or migrate it after an upgrade."""
    database = _database(url)
    from memory_layer.fleet.objects import parse_store

    if store:
        parse_store(store)
    if endpoint and (not endpoint.startswith(("http://", "https://")) or "@" in endpoint):
        raise click.BadParameter(
            "it should be like https://host:port, with no credentials", param_hint="--endpoint"
        )
    before, after = database.migrate(store, endpoint)
    say(
        f"{database} has schema version {after}"
        + (f", up from {before}" if 0 < before < after else "")
    )


@fleet.command()
@click.argument("role")
@_url_option
@click.option(
    "--robot",
    "--robot-id",
    "robot_id",
    metavar="ID",
    help="It may add and read this robot's rows, and no other's.",
)
@click.option("--reader", is_flag=True, help="It may read everything.")
@click.option("--labeller", is_flag=True, help="It may read everything, and add labels.")
@common.place_options
def grant(
    _: Place, role: str, url: str, robot_id: str | None, reader: bool, labeller: bool
) -> None:
    """Give an existing PostgreSQL ROLE the least that it needs, in place of what it had."""
    if bool(robot_id) + reader + labeller != 1:
        raise click.UsageError("give one of --robot ID, --reader and --labeller")
    _database(url).grant(role, robot_id, labels=labeller)
    say(
        f"{role} is now "
        f"{f'the robot {robot_id}' if robot_id else 'a labeller' if labeller else 'a reader'}"
    )
