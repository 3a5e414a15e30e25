"""The verb that sends a robot's memory to the fleet."""

import os
from typing import TYPE_CHECKING

import click

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.stop_signals import on_stop
from memory_layer.cli import common
from memory_layer.cli.common import Place, print_line
from memory_layer.config.fleet import parse_bandwidth
from memory_layer.config.robot_setup import Setup
from memory_layer.fleet.earlier_rules import EarlierRules
from memory_layer.fleet.preview import Preview, preview
from memory_layer.fleet.privacy import privacy_of
from memory_layer.fleet.privacy_check import PrivacyCheck, load_sync_setup, objections_to

if TYPE_CHECKING:
    from memory_layer.fleet.uplink import Uplink

_KINDS = ("cases", "events", "episodes", "takeovers", "labels", "lessons")


def _bandwidth(_: click.Context, __: click.Parameter, given: str | None) -> int | None:
    try:
        return None if given is None else parse_bandwidth(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _show(setup: Setup, found: Preview, objections: list[str], *, as_json: bool) -> None:
    settings = setup.config.fleet
    if as_json:
        sent = {"topics": found.topics, "keys": found.keys}
        common.print_json({"rules": found.effects, **sent, "problems": objections})
        return
    rows = []
    for each in found.effects:
        hides = ", ".join(each.hides) or "nothing"
        if each.hides and each.key == "mask_fields":
            hides = f"{', '.join(settings.mask_fields[each.rule])} in {hides}"
        rows.append((each.key, each.rule, hides))
    common.print_table(("KEY", "RULE", "HIDES"), rows, empty="no rule hides a topic or a key")
    print_line(f"topics that are sent as they are: {', '.join(found.topics) or 'none'}")
    if settings.mask_keys:
        print_line(f"keys that are sent as they are: {', '.join(found.keys) or 'none'}")


def _dry_run(
    setup: Setup, earlier: EarlierRules, *, force: bool, drop: bool, as_json: bool
) -> None:
    found = preview(privacy_of(setup), setup.data_dir)
    objections = objections_to(found.mistakes, earlier, force=force, drop=drop)
    _show(setup, found, objections, as_json=as_json)
    if objections:
        raise MemoryLayerError("\n".join(objections))
    for rule in earlier.lacking:
        common.warn(f"{rule} would be dropped")


@click.command()
@click.option(
    "--fleet",
    "url",
    metavar="URL",
    help="The fleet's database. Default: fleet.url in the configuration.",
)
@click.option(
    "--config",
    default="",
    metavar="FILE",
    help="The configuration file. Its `fleet` section is used.",
)
@click.option(
    "--bandwidth",
    metavar="SIZE",
    callback=_bandwidth,
    help="The maximum to send per second, in bytes. Default: 2MB.",
)
@click.option(
    "--follow",
    "-f",
    is_flag=True,
    help="Keep running as a service, and try again after network failures.",
)
@click.option("--dry-run", is_flag=True, help="Send nothing, and show what the privacy rules hide.")
@click.option("--force", is_flag=True, help="Send even if a privacy rule seems to be misspelt.")
@click.option(
    "--drop-rules",
    is_flag=True,
    help="Stop using the earlier privacy rules that are not in --config.",
)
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
    drop_rules: bool,
    as_json: bool,
) -> None:
    """Send this robot's cases, events and lessons to the fleet.

    \b
    Examples:
      memory-layer sync --config memory.yaml --dry-run
      memory-layer sync --fleet postgresql://robot@host/fleet --follow

    Case files go to the fleet's store, and the index goes to the fleet's database.
    """
    os.umask(0o077)
    os.nice(19)
    if drop_rules and not config:
        raise click.UsageError("--drop-rules needs the --config that has the rules to keep")
    setup, earlier = load_sync_setup(place.given, place.namespace, config, bandwidth)
    if dry_run:
        _dry_run(setup, earlier, force=force, drop=drop_rules, as_json=as_json)
        return
    if not (url := url or setup.config.fleet.url):
        raise click.UsageError("give --fleet URL, or a --config that has fleet.url")
    check = PrivacyCheck(common.warn, force=force)
    check.admit(setup, earlier, drop=drop_rules)
    if drop_rules and not follow and setup.data_dir.holder("sync") is not None:
        common.print_note("a sync is already running, and will continue")
        return
    common.need_fleet()
    from memory_layer.fleet.database import Database
    from memory_layer.fleet.sync import sync_forever, sync_once

    database = Database(url)

    def next_pass() -> "Uplink":
        reloaded, earlier = load_sync_setup(place.given, place.namespace, config, bandwidth)
        check.admit(reloaded, earlier)
        return sync_once(reloaded, database, common.print_note)

    on_stop()
    setup.data_dir.create()
    with setup.data_dir.lock("sync"):
        if follow:
            sync_forever(next_pass, setup.config.fleet.every, common.warn)
        done = sync_once(setup, database, common.print_note)
    if as_json:
        common.print_json({kind: done.sent[kind] for kind in _KINDS})
    else:
        print_line("sent " + ", ".join(f"{done.sent[kind]} {kind}" for kind in _KINDS))
    if done.problems:
        raise MemoryLayerError("\n".join(done.problems))
