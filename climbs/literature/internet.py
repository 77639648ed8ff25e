"""The search services that this server uses, and the pages that it may read. Both come from the environment."""

import os
from dataclasses import dataclass

from autolab.common.errors import Refused

OFF = "off"
ANY_PUBLIC_HOST = "*"
NO_WEB_SEARCH = (
    "This server has paper search, but no general web search. "
    "A site admin can add it with AUTOLAB_SEARXNG_URL, AUTOLAB_BRAVE_KEY or AUTOLAB_TAVILY_KEY."
)


@dataclass(frozen=True)
class Service:
    name: str
    default_url: str
    default_pace_s: float
    needs_key: bool = False

    @property
    def prefix(self) -> str:
        """The prefix of its environment variables, such as `AUTOLAB_SEMANTIC_SCHOLAR`."""
        return f"AUTOLAB_{self.name.upper().replace(' ', '_')}"

    @property
    def url(self) -> str:
        return (_variable(f"{self.prefix}_URL") or self.default_url).rstrip("/")

    @property
    def key(self) -> str:
        return _variable(f"{self.prefix}_KEY")

    @property
    def pace_s(self) -> float:
        """The rate limit: the minimum time between the end of one request and the start of the next."""
        return _seconds(f"{self.prefix}_PACE_S", self.default_pace_s)

    @property
    def is_on(self) -> bool:
        return self.url.lower() not in ("", OFF) and bool(self.key or not self.needs_key)


ARXIV = Service("arXiv", "https://export.arxiv.org", 3)
SEMANTIC_SCHOLAR = Service("Semantic Scholar", "https://api.semanticscholar.org/graph/v1", 1)
OPENALEX = Service("OpenAlex", "https://api.openalex.org", 0.1)
CROSSREF = Service("Crossref", "https://api.crossref.org", 0.2)
SEARXNG = Service("SearXNG", "", 1)
BRAVE = Service("Brave", "https://api.search.brave.com/res/v1", 1, needs_key=True)
TAVILY = Service("Tavily", "https://api.tavily.com", 0.6, needs_key=True)


def has_web_search() -> bool:
    return any(service.is_on for service in (SEARXNG, BRAVE, TAVILY))


def readable_hosts() -> list[str]:
    """The hosts whose pages may be read. `*` allows any public host, and a host listed by name may be private."""
    hosts = (_variable("AUTOLAB_READ_HOSTS") or ANY_PUBLIC_HOST).lower().replace(",", " ").split()
    return [host for host in hosts if host != OFF]


def page_pace_s() -> float:
    return _seconds("AUTOLAB_READ_PACE_S", 1)


def contact() -> str:
    """An email address at which the services can reach the operator."""
    return _variable("AUTOLAB_CONTACT_EMAIL")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _seconds(name: str, default_s: float) -> float:
    try:
        if 0 <= (seconds := float(_variable(name) or default_s)) <= 3600:
            return seconds
    except ValueError:
        pass
    raise Refused(f"{name} must be a number of seconds, from 0 to 3600.")
