"""A step's tools as an MCP server. It runs outside the sandbox, and the agent reaches it through `inside.py`."""

import asyncio
import contextlib
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from acp.schema import McpServerStdio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from autolab.node_agent.agents.launch import INSIDE

NAME = "autolab-step"
"""Not `autolab`, which `autolab install` may have put in the agent's own settings."""
MAX_LINE_BYTES = 8 * 1024**2


class ToolServer:
    def __init__(self, tools: Sequence[Mapping[str, Any]], ask: Callable[[str, str], Awaitable[str]]) -> None:
        """`ask` is given a tool's name and its arguments as JSON, and returns the step's answer."""
        self._tools, self._ask = [types.Tool.model_validate(tool) for tool in tools], ask
        self._key = secrets.token_hex(32).encode()
        self.was_listed = asyncio.Event()

    def describe(self, port: int, folder: Path) -> McpServerStdio:
        """The key keeps the machine's other users out. It is passed in a file, since they can see command lines."""
        key_file = folder / "tools.key"
        key_file.touch(0o600)
        key_file.write_bytes(self._key)
        return McpServerStdio(
            name=NAME, command=INSIDE[0], args=[*INSIDE[1:], "tools", str(port), str(key_file)], env=[]
        )

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError):
            if secrets.compare_digest((await reader.readline()).strip(), self._key):
                server, lines = Server(NAME, on_list_tools=self._list, on_call_tool=self._call), _Lines(reader, writer)
                async with stdio_server(cast(Any, lines), cast(Any, lines)) as (incoming, outgoing):
                    await server.run(incoming, outgoing, server.create_initialization_options())

    async def _list(self, *_: object) -> types.ListToolsResult:
        self.was_listed.set()
        return types.ListToolsResult(tools=self._tools)

    async def _call(self, _: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        text = await self._ask(call.name, json.dumps(call.arguments or {}))
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=text.startswith("Error: "))


class _Lines:
    """A connection, with the methods of the text files that the SDK expects."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._reader:
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        await self._writer.drain()
