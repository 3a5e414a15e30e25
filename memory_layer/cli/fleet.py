"""Verbs that set the fleet up."""

from typing import TYPE_CHECKING

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.cli import common
from memory_layer.cli.common import Place, need_fleet, print_line

if TYPE_CHECKING:
    from memory_layer.fleet.database import Database

_url_option = click.option(
    "--fleet", "url", required=True, metavar="URL", help="postgresql://owner@host/database"
)


def _database(url: str) -> "Database":
    need_fleet()
    from memory_layer.fleet.database import Database

    return Database(url)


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
    from memory_layer.fleet.objects import ObjectStore, parse_store

    if store:
        parse_store(store)
    if endpoint and (not endpoint.startswith(("http://", "https://")) or "@" in endpoint):
        raise click.BadParameter(
            "it should be like https://host:port, with no credentials", param_hint="--endpoint"
        )
    before, after = database.migrate(store, endpoint)
    print_line(
        f"{database} has schema version {after}"
        + (f", up from {before}" if 0 < before < after else "")
    )
    kept = database.settings()
    print_line(f"case files go to {kept['store']}, at {kept.get('endpoint') or 'AWS'}")
    try:
        ObjectStore(kept["store"], kept.get("endpoint")).check()
    except MemoryLayerError as error:
        common.warn(f"the bucket is missing, or your credentials can't check it: {error}")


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
    person = "a labeller" if labeller else "a reader"
    print_line(f"{role} is now {f'the robot {robot_id}' if robot_id else person}")
