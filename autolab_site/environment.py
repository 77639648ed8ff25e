"""Reading the settings that an installation gives in its environment, and refusing those that make no sense."""

import ipaddress
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url

from autolab.common.errors import Refused

POOL_SIZE = 16


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def switch(name: str) -> bool:
    if (given := text(name).lower()) not in ("", "on", "off"):
        raise Refused(f"{name} is {given!r}. Give on or off.")
    return given == "on"


def lease_s() -> float:
    return seconds("AUTOLAB_LEASE_S", 60)


def seconds(name: str, default: int) -> float:
    given = text(name) or str(default)
    if not given.replace(".", "", 1).isdecimal() or not 1 <= float(given) <= 86_400:
        raise Refused(f"{name} is {given!r}. Give a number of seconds, from 1 to 86400.")
    return float(given)


def limit(name: str, default: int | None, least: float, unit: str) -> float | None:
    """A number, or None for `off`."""
    given = text(name).lower() or str(default or "off")
    if given == "off":
        return None
    if not given.replace(".", "", 1).isdecimal() or not least <= float(given) <= 100_000:
        raise Refused(f"{name} is {given!r}. Give a number of {unit}, from {least:g} to 100000, or off.")
    return float(given)


def metrics_token() -> str:
    if 0 < len(given := text("AUTOLAB_METRICS_TOKEN")) < 16:
        raise Refused("AUTOLAB_METRICS_TOKEN needs at least 16 characters. `openssl rand -hex 24` makes one.")
    return given


def public_url() -> str:
    given = text("AUTOLAB_PUBLIC_URL").rstrip("/")
    try:
        parts = urlsplit(given)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.path
    except ValueError:
        is_valid = False
    if given and not is_valid:
        raise Refused(f"AUTOLAB_PUBLIC_URL is {given!r}. Write it as https://lab.example.org, with no path.")
    return given.lower()


def trusted_proxies() -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(name, False) for name in text("AUTOLAB_TRUSTED_PROXIES").replace(",", " ").split()]
    except ValueError as error:
        raise Refused(f"AUTOLAB_TRUSTED_PROXIES: {error}. Write it as 127.0.0.1,10.0.0.0/24.") from error


def redis_url() -> str:
    given = text("AUTOLAB_REDIS_URL")
    if given and not given.startswith(("redis://", "rediss://", "redis+socket://")):
        raise Refused("AUTOLAB_REDIS_URL is not a Redis address. Write it as redis://:PASSWORD@HOST:6379/0.")
    return given


def database(embedded: Path) -> dict[str, Any]:
    url = text("AUTOLAB_DATABASE_URL")
    if not url:
        return _sqlite({"ENGINE": "django.db.backends.sqlite3", "NAME": embedded})
    try:
        if url.startswith(("postgres://", "postgresql://", "sqlite://")):
            return (_sqlite if url.startswith("sqlite") else _postgresql)(dict(dj_database_url.parse(url)))
    except ValueError:
        pass
    raise Refused(
        "AUTOLAB_DATABASE_URL is not a PostgreSQL address. Write it as postgresql://USER:PASSWORD@HOST/NAME, "
        "with special characters percent-encoded."
    )


def _sqlite(database: dict[str, Any]) -> dict[str, Any]:
    # A deferred transaction that reads and then writes fails at once under load, instead of waiting for the lock.
    options = {"transaction_mode": "IMMEDIATE", "timeout": 30}
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
    return database | {"CONN_MAX_AGE": None, "OPTIONS": {**options, "init_command": pragmas}}


def _postgresql(database: dict[str, Any]) -> dict[str, Any]:
    options = {
        "pool": {"min_size": 1, "max_size": POOL_SIZE, "timeout": 15, "max_idle": 30, "reconnect_timeout": 10},
        "connect_timeout": 10,
        # A process that freezes, or whose machine is cut off, must not keep a climb's lock.
        "options": "-c idle_in_transaction_session_timeout=60s",
    }
    return database | {"CONN_HEALTH_CHECKS": True, "OPTIONS": options | database.get("OPTIONS", {})}
