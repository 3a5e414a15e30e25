"""The official MCP client, talking to `memory-layer mcp`."""

import asyncio
import os
import sys

import pytest

from support import ROOT

pytest.importorskip("mcp.server", reason="the mcp extra is not installed")
import mcp


def talk(data_dir, conversation, *options):
    async def run():
        arguments = ["-m", "memory_layer", "mcp", "--data-dir", str(data_dir), *options]
        server = mcp.StdioServerParameters(
            command=sys.executable, args=arguments, cwd=ROOT, env=dict(os.environ)
        )
        async with mcp.Client(server) as client:

            async def call(name, /, **arguments):
                result = await client.call_tool(name, arguments)
                if result.is_error:
                    return result.content[0].text
                return result.structured_content or result.content

            await conversation(call, {tool.name for tool in (await client.list_tools()).tools})

    asyncio.run(run())
