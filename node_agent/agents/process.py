"""A coding agent's process, with the only things that it can connect to: its tools, and perhaps a proxy."""

import asyncio
import contextlib
import os
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from autolab.common.protocol import Confinement
from autolab.common.text import as_displayed
from autolab.node_agent.agents import proxy
from autolab.node_agent.agents.launch import INSIDE, Launch
from autolab.node_agent.agents.tools import MAX_LINE_BYTES

MAX_MESSAGE_BYTES = 50 * 1024**2
ERRORS_KEPT_BYTES = 600
EXIT_WITHIN_S = 2
Handler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


@dataclass
class Process:
    child: asyncio.subprocess.Process
    tools_port: int
    errors: bytes = b""

    async def keep_errors(self) -> None:
        assert self.child.stderr
        while data := await self.child.stderr.read(65536):
            self.errors = (self.errors + data)[-10 * ERRORS_KEPT_BYTES :]

    async def last_words(self) -> str:
        """Its exit status, and the end of what it wrote to its standard error."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.child.wait(), EXIT_WITHIN_S)
        status = "" if self.child.returncode is None else f"Exit status {self.child.returncode}. "
        return status + as_displayed(self.errors.decode(errors="replace")).strip()


@contextlib.asynccontextmanager
async def started(launch: Launch, tools: Handler, on_refusal: Callable[[str], None]) -> AsyncIterator[Process]:
    """`on_refusal` is told of each host that the agent was not allowed to reach."""
    async with contextlib.AsyncExitStack() as stack:
        tools_listener, proxy_listener = (stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2))
        listeners = {listener.getsockname()[1]: listener for listener in (tools_listener, proxy_listener)}
        tools_port, proxy_port = listeners
        handlers, environment, provider = {tools_port: tools}, launch.environment(), proxy.Provider.of(launch.program)
        if not launch.sandbox.has_network and launch.confinement != Confinement.NONE:
            handlers[proxy_port] = proxy.Proxy(provider, on_refusal).serve
            handlers |= {port: partial(proxy.forward, host="localhost", port=port) for port in provider.local_ports}
            environment |= proxy.Proxy.variables(proxy_port)
        child, inner_listeners = await _spawn(launch, environment, list(handlers))
        process = Process(child, tools_port)
        stack.callback(asyncio.create_task(process.keep_errors()).cancel)
        stack.push_async_callback(_end, child)
        for port, listener in (inner_listeners if launch.has_own_network else listeners).items():
            if port in handlers:
                stack.callback((await asyncio.start_server(handlers[port], sock=listener, limit=MAX_LINE_BYTES)).close)
        yield process


async def _spawn(
    launch: Launch, environment: dict[str, str], ports: list[int]
) -> tuple[asyncio.subprocess.Process, dict[int, socket.socket]]:
    """If the sandbox has a network of its own, this also returns a listener there for each port."""
    ours, theirs = socket.socketpair()
    prefix = [*INSIDE, "listen", str(theirs.fileno()), ",".join(map(str, ports))] if launch.has_own_network else []
    with ours:
        with theirs:
            child = await asyncio.create_subprocess_exec(
                *launch.command_line([*prefix, *launch.program.command], ports),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                cwd=launch.sandbox.tree,
                env=environment,
                pass_fds=[theirs.fileno()] if prefix else [],
                limit=MAX_MESSAGE_BYTES,
                start_new_session=True,
            )
        descriptors = (await asyncio.to_thread(socket.recv_fds, ours, 1, len(ports)))[1]
    return child, {port: socket.socket(fileno=each) for port, each in zip(ports, descriptors, strict=False)}


async def _end(child: asyncio.subprocess.Process) -> None:
    """Closing its input asks an agent to exit. It gets a moment for that, since it may be saving its login."""
    assert child.stdin
    child.stdin.close()
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(child.wait(), EXIT_WITHIN_S)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(child.wait(), EXIT_WITHIN_S)
