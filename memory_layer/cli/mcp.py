"""The verb that serves the memory over MCP."""

import click

from memory_layer.base.dependencies import need_extra
from memory_layer.cli.common import Place, archive_options


@click.command()
@click.option(
    "--allow-write",
    is_flag=True,
    help="Also offer the tools that change a plan or record an episode.",
)
@archive_options
def mcp(place: Place, allow_write: bool) -> None:
    """Serve the memory to an AI agent over MCP, on standard input and output.

    \b
    Examples:
      memory-layer mcp

    The agent cannot command the robot.
    """
    if allow_write and place.fleet:
        raise click.UsageError("a --fleet is served only for reading")
    need_extra("mcp", "this", "mcp")
    from memory_layer.mcp.server import build

    archive = place.archive(must_exist=False)
    build(archive, place.data_dir, place.namespace, allow_write=allow_write).run()
