"""How a coding agent reaches its provider while the climb's internet is off: a proxy that allows only those hosts."""

import asyncio
import base64
import contextlib
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote, urlsplit

from autolab.common.addresses import is_loopback
from autolab.node_agent.agents.programs import Program

CHUNK_BYTES = 65536


@dataclass(frozen=True)
class Provider:
    domains: frozenset[str]
    """Each covers its subdomains too."""
    local_ports: frozenset[int]
    """Where a model is served on this machine. Programs connect to loopback without a proxy."""

    @classmethod
    def of(cls, program: Program) -> "Provider":
        """Its known hosts, and those in variables such as ANTHROPIC_BASE_URL."""
        given = [value for name, value in program.own_variables().items() if name.endswith("_URL")]
        places = [*_places([*program.hosts, *given])]
        return cls(
            frozenset(place.hostname or "" for place in places if not is_loopback(place.geturl())),
            frozenset(place.port for place in places if is_loopback(place.geturl()) and place.port),
        )

    def covers(self, host: str) -> bool:
        return any(f".{host}".endswith(f".{domain}") for domain in self.domains)


def _places(addresses: list[str]) -> Iterator[SplitResult]:
    for address in addresses:
        with contextlib.suppress(ValueError):
            place = urlsplit(address if "://" in address else f"https://{address}")
            if place.hostname and place.port != 0:
                yield place


@dataclass(frozen=True)
class Proxy:
    provider: Provider
    on_refusal: Callable[[str], None]

    @staticmethod
    def variables(port: int) -> dict[str, str]:
        values = dict.fromkeys(["http_proxy", "https_proxy"], f"http://127.0.0.1:{port}")
        values["no_proxy"] = "localhost,127.0.0.1"
        return values | {name.upper(): value for name, value in values.items()}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Only a connection's first request is read. All that follows goes to the same host."""
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            line, rest = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n", 1)
            method, target, version = line.split(" ")
            place = urlsplit(f"https://{target}" if method == "CONNECT" else target)
            if not self.provider.covers(host := place.hostname or ""):
                self.on_refusal(host)
                writer.write(b"HTTP/1.1 403 This climb's internet is off\r\nContent-Length: 0\r\n\r\n")
            elif upstream := _upstream_for(place):
                head = f"{line}\r\n{_credentials(upstream)}{rest}"
                await forward(reader, writer, upstream.hostname or "", upstream.port or 80, head)
            elif method == "CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await forward(reader, writer, host, place.port or 443)
            else:
                path = place._replace(scheme="", netloc="").geturl() or "/"
                head = f"{method} {path} {version}\r\nConnection: close\r\n{rest}"
                await forward(reader, writer, host, place.port or 80, head)


def _upstream_for(place: SplitResult) -> SplitResult | None:
    """The node's own proxy for this address, if it has one."""
    proxy = urllib.request.getproxies().get(place.scheme)
    if not proxy or urllib.request.proxy_bypass(place.netloc):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _credentials(proxy: SplitResult) -> str:
    pair = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
    return f"Proxy-Authorization: Basic {pair}\r\n" if proxy.username else ""


async def forward(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, host: str, port: int, head: str = ""
) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError):
        far_reader, far_writer = await asyncio.open_connection(host, port)
        with contextlib.closing(far_writer):
            far_writer.write(head.encode("latin-1"))
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while data := await reader.read(CHUNK_BYTES):
        writer.write(data)
        await writer.drain()
    writer.write_eof()
