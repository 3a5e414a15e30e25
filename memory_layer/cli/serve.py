"""The verb that serves the console."""

import os
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import click

from memory_layer.base.dependencies import CONSOLE_MODULES, need_extra
from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.stop_signals import on_stop
from memory_layer.cli import common
from memory_layer.cli.common import Place

if TYPE_CHECKING:
    from memory_layer.web.sources import ConsoleSource

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


def _has_cases(folder: Path) -> bool:
    return any(folder.glob("case.json")) or any(folder.glob("*/case.json"))


def _source(place: Place) -> "ConsoleSource":
    from memory_layer.web.sources import FleetSource, LocalSource

    if place.fleet is None:
        data_dir = place.existing()
        if not data_dir.cases.is_dir() and _has_cases(data_dir.path):
            raise MemoryLayerError(
                f"{data_dir.path} has cases, but is not a data directory: "
                "run `memory-layer import` on it, and then `memory-layer serve`"
            )
        return LocalSource(data_dir)
    common.need_fleet()
    source = FleetSource(place.fleet, place.data_dir.path / "fleet")
    with source.archive():  # a wrong URL is said now
        return source


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The address to listen on; 0.0.0.0 for all.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8470,
    show_default=True,
    metavar="PORT",
    help="The port to listen on; 0 for any free port.",
)
@click.option(
    "--allow-host",
    "names",
    multiple=True,
    metavar="NAME",
    help="Another DNS name that browsers use for this computer. Can be repeated.",
)
@click.option(
    "--certificate",
    type=_FILE,
    help="A PEM file with the private key and the certificate, to serve HTTPS.",
)
@click.option("--urdf", type=_FILE, help="The robot's model, for cases that have none.")
@click.option(
    "--fleet",
    is_flag=False,
    flag_value="postgresql://",
    metavar="[URL]",
    help="Show the fleet: postgresql://user@host/database. Without a URL, PGHOST, PGUSER and so "
    "on are used.",
)
@common.place_options
def serve(
    place: Place,
    host: str,
    port: int,
    names: tuple[str, ...],
    certificate: Path | None,
    urdf: Path | None,
) -> None:
    """Start the web console, and print its URL.

    \b
    Examples:
      memory-layer serve
      memory-layer serve --host 0.0.0.0

    Access from other computers needs a token. The token is $MEMORY_LAYER_TOKEN. If that is not set,
    a token is created once and kept in the data directory.
    """
    need_extra("web", "the console", *CONSOLE_MODULES)
    from memory_layer.robot_model.urdf import read_urdf
    from memory_layer.web import access, server

    if urdf:
        read_urdf(urdf)  # a bad one is said now
    os.umask(0o077)
    os.nice(10)  # the nodes come first
    on_stop()
    source = _source(place)
    with server.listen(host, port) as listener:
        url = server.url_of(listener, is_https=certificate is not None)
        token = access.given_token()
        # A name of its own means a proxy or a tunnel, through which others can come.
        if token is None and (names or not server.is_loopback(listener)):
            token = access.stored_token(place.data_dir.path / "console.token")
            url += f"?token={quote(token)}"
        rules = access.AccessRules.of(token, [host, *names])
        console = server.ConsoleServer(source, rules, urdf, certificate)
        console.warm_up()
        common.print_line(url)
        console.run(listener)
