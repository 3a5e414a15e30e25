"""Verbs that set the fleet up."""

from typing import TYPE_CHECKING

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.cli import common
from memory_layer.cli.common import Place, need_fleet, print_line

if TYPE_CHECKING:
    from memory_layer.fleet.database import Database

_url_option = click.option(
    "--fleet",
    "url",
    required=True,
    metavar="URL",
    help="The fleet's database: postgresql://owner@host/database.",
)


def _database(url: str) -> "Database":
    need_fleet()
    from memory_layer.fleet.database import Database

    return Database(url)


@click.group()
def fleet() -> None:
    """Set up the fleet's database and its roles.

    \b
    Examples:
      memory-layer fleet init --fleet URL --store s3://fleet/cases
      memory-layer fleet grant ana --reader --fleet URL

    Connect as the owner of the database.
    """


@fleet.command()
@_url_option
@click.option("--store", metavar="URL", help="Where case files go, such as s3://bucket/prefix.")
@click.option(
    "--endpoint", metavar="URL", help="The S3 server, if it is not AWS: https://host:port."
)
@common.place_options
def init(_: Place, url: str, store: str | None, endpoint: str | None) -> None:
    """Create the fleet's tables, or migrate them after an upgrade.

    \b
    Examples:
      memory-layer fleet init --fleet URL --store s3://fleet/cases
    """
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
    help="The role can add and read only this robot's rows.",
)
@click.option("--reader", is_flag=True, help="The role can read everything.")
@click.option("--labeller", is_flag=True, help="The role can read everything, and add labels.")
@common.place_options
def grant(
    _: Place, role: str, url: str, robot_id: str | None, reader: bool, labeller: bool
) -> None:
    """Give a PostgreSQL ROLE only the permissions that it needs.

    \b
    Examples:
      memory-layer fleet grant g1_07 --robot g1-07 --fleet URL
      memory-layer fleet grant ana --reader --fleet URL

    The role must exist. Its earlier permissions are replaced. Give exactly one of --robot, --reader
    and --labeller.
    """
    if bool(robot_id) + reader + labeller != 1:
        raise click.UsageError("give one of --robot ID, --reader and --labeller")
    _database(url).grant(role, robot_id, labels=labeller)
    person = "a labeller" if labeller else "a reader"
    print_line(f"{role} is now {f'the robot {robot_id}' if robot_id else person}")
