"""Calling the server's API, and turning whatever goes wrong into a line for a person."""

import io
import json
import os
from typing import Any

import requests

from autolab.common.addresses import is_loopback
from autolab.common.errors import Refused
from autolab.common.retry_after import Patience

CONNECT_TIMEOUT_S = 5
_SENT_AT_ONCE_BYTES = 16 * 1024


class Unreachable(Refused):
    """The server did not answer, failed with a 5xx status, or is not AutoLab. A retry may work."""


class Throttled(Unreachable):
    """Requests are being turned away with a 429, for longer than one request waits. A later retry will work."""


class Rejected(Refused):
    """The server refused the request, with an HTTP status below 500."""

    def __init__(self, message: str, status: int, field: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.field = field
        """The key of the request's field that the message is about, if it is about one."""


class Client:
    def __init__(self, url: str, token: str = "") -> None:
        self.url, self.token = url, token
        self._session = requests.Session()
        self._session.mount(url, requests.adapters.HTTPAdapter(pool_maxsize=128))  # Each of a node's runs has threads.
        self._session.auth = self._authorize  # Setting auth also keeps ~/.netrc from replacing the token.
        self._session.trust_env = not is_loopback(url)  # A proxy cannot reach this machine's own server.
        self._session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self.token:
            request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    def get(self, route: str, **query: Any) -> Any:
        return self.json("GET", route, params=query)

    def post(self, route: str, **body: Any) -> Any:
        return self.json("POST", route, json=body)

    def json(self, method: str, route: str, **options: Any) -> Any:
        response = self.request(method, route, **options)
        try:
            return response.json() if response.content else None
        except ValueError as error:
            raise Unreachable(f"What answers at {self.url} is not an AutoLab server. Check the address.") from error

    def request(self, method: str, route: str, timeout_s: float = 120, **options: Any) -> requests.Response:
        """Send a request. After a 429, wait as it asks and send it again, with a file from its start."""
        if options.get("json") is not None:
            # Send UTF-8. ASCII escapes would make some languages three times as long, and exceed the body size limit.
            options["data"] = json.dumps(options.pop("json"), ensure_ascii=False).encode(errors="backslashreplace")
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        if isinstance(body := options.get("data"), bytes) and len(body) > _SENT_AT_ONCE_BYTES:
            options["data"] = io.BytesIO(body)  # A file is sent in blocks, each with its own timeout.
        patience = Patience()
        # Signing in is limited by wrong passwords, which the person must hear about.
        while (response := self._send(method, route, timeout_s, options)).status_code == 429 and route != "login/":
            error = self._error_in(response)
            if not patience.wait(response.headers.get("Retry-After", "")):
                busy = f"{self.url} is turning requests away (status 429). Try again later."
                raise Throttled(str(error) if isinstance(error, Rejected) else busy)
            if isinstance(file := options.get("data"), io.IOBase):
                file.seek(0)
        if response.status_code >= 300:
            raise self._error_in(response)
        return response

    def _send(self, method: str, route: str, timeout_s: float, options: dict[str, Any]) -> requests.Response:
        url = f"{self.url}/api/v1/{route}"
        try:
            return self._session.request(
                method, url, timeout=(CONNECT_TIMEOUT_S, timeout_s), allow_redirects=False, **options
            )
        except requests.exceptions.SSLError as error:
            raise Unreachable(f"No trusted TLS connection to {self.url}. Check the address and certificate.") from error
        except requests.RequestException as error:
            advice = "Start it with `autolab server`, or check the address."
            raise Unreachable(f"Cannot reach the server at {self.url}. {advice}") from error

    def _error_in(self, response: requests.Response) -> Refused:
        status = response.status_code
        try:
            detail = str(response.json()["detail"])
            field = next(iter(response.json().get("fields", ())), "")
        except (ValueError, KeyError, TypeError):
            if status >= 500:
                return Unreachable(f"The server at {self.url} failed with status {status}. Its log says why.")
            return Unreachable(f"{self.url} answered with status {status}, and not as AutoLab does. Check the address.")
        return Unreachable(detail) if status >= 500 else Rejected(detail, status, field)

    def git_url(self, project: str) -> str:
        return f"{self.url}/git/{project}.git"
