"""The base classes of the dashboard's pages.

A page renders a template. Its forms post back to its own URL and name an action: `do=stop` calls `do_stop`.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.views import View
from django_htmx.http import HttpResponseClientRefresh
from rest_framework.exceptions import ValidationError

from autolab.climbs.core import access
from autolab.climbs.core.api.errors import first_message
from autolab.climbs.core.errors import Forbidden, Missing
from autolab.climbs.models import Climb, Role, User
from autolab.common.errors import Refused
from autolab.site.pages import live, resending, wording

MAX_QUERY_CHARACTERS = 1000


class OpenPage(View):
    """A page that needs no login. Its templates know it as `page`, so a `cached_property` is read only if shown."""

    template = ""
    section = ""
    """Which link of the sidebar it belongs under."""
    parts: Sequence[str] = ()
    """The templates that it shows with `{% live %}`."""

    def context(self) -> dict[str, Any]:
        return {}

    def refresh_s(self, part: str) -> float:
        """Seconds between polls of a live part. 0 stops the polling."""
        return 2

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            self.admit()
            response = super().dispatch(request, *args, **kwargs)
        except (Refused, ValidationError, Climb.DoesNotExist) as error:
            response = self._error_response(error)
        add_never_cache_headers(response)
        return response

    def admit(self) -> None:
        """Check access before the request is handled. Raise `Refused` to reject it."""

    def get(self, request: HttpRequest, **_: Any) -> HttpResponseBase:
        part = request.headers.get("Live-Part")
        if part is None:
            return self.show()
        if part not in self.parts:
            raise Http404
        html = render_to_string(part, self.layout() | self.context(), request)
        return live.reply(request, part, html, self.refresh_s(part))

    def post(self, request: HttpRequest, **_: Any) -> HttpResponseBase:
        try:
            _refuse_nul(request)
            return resending.once(request, self._act, self._notices)
        except (Refused, ValidationError) as error:
            return self.show(
                _status_of(error), problem=_error_message(error), errors=_errors(error), typed=request.POST
            )

    def _act(self) -> HttpResponseBase:
        """Run the form's action, which returns a URL to redirect to, a response, or None to reload this page."""
        action = getattr(self, f"do_{self.request.POST.get('do', '')}", None)
        if action is None:
            raise Refused("This page cannot do that. Load it again.")
        if isinstance(outcome := action(), HttpResponseBase):
            return outcome
        return HttpResponseRedirect(outcome or self.request.get_full_path(), status=303)

    def layout(self) -> dict[str, Any]:
        return {"page": self}

    def show(self, status: int = 200, **more: Any) -> HttpResponse:
        return render(self.request, self.template, self.layout() | self.context() | more, status=status)

    def say(self, text: str) -> None:
        """Tell the person, on the next page that they see, what was done."""
        self._notify(messages.SUCCESS, text)

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            self._notify(messages.WARNING, warning)

    def _notify(self, level: int, text: str) -> None:
        messages.add_message(self.request, level, text)
        self._notices.append((level, text))

    @cached_property
    def _notices(self) -> resending.Notices:
        return []

    def typed(self, *names: str) -> dict[str, str]:
        """The named POST fields that were sent, with the browser's CRLF line ends converted to LF."""
        sent = self.request.POST
        return {name: str(sent[name]).replace("\r\n", "\n") for name in names if name in sent}

    def field(self, name: str) -> str:
        return self.typed(name).get(name, "")

    @property
    def query(self) -> str:
        """What was typed into the page's search box."""
        return self.request.GET.get("q", "").strip()[:MAX_QUERY_CHARACTERS]

    def _error_response(self, error: Exception) -> HttpResponse:
        if "Live-Part" in self.request.headers:
            return HttpResponseClientRefresh()
        if isinstance(error, SignedOut):
            return redirect_to_login(self.request.get_full_path())
        if isinstance(error, Climb.DoesNotExist):
            error = Missing("The climb has just been deleted.")
        status = _status_of(error)
        return render(self.request, f"{status}.html", {"why": _error_message(error)}, status=status)


class SignedOut(Refused):
    """The page needs a login."""


class Page(OpenPage):
    def admit(self) -> None:
        if not self.request.user.is_authenticated:
            raise SignedOut
        _refuse_nul(self.request, query_only=True)

    @property
    def user(self) -> User:
        assert isinstance(self.request.user, User)
        return self.request.user


class ClimbPage(Page):
    """A page under one climb. Its templates also get `climb`, and `can.research`, `can.admin` and `can.own`."""

    def admit(self) -> None:
        super().admit()
        _ = self.climb

    @cached_property
    def climb(self) -> Climb:
        return access.climb_for(self.user, f"{self.kwargs['owner']}/{self.kwargs['slug']}")

    @cached_property
    def can(self) -> dict[str, bool]:
        role = Role.OWNER if self.user.is_superuser else self.climb.memberships.get(user=self.user).role
        needs = {"research": Role.RESEARCHER, "admin": Role.ADMIN, "own": Role.OWNER}
        return {verb: role in least.and_above() for verb, least in needs.items()}

    def url(self, under: str = "") -> str:
        return f"{self.climb.get_absolute_url()}{under}"

    def layout(self) -> dict[str, Any]:
        return super().layout() | {"climb": self.climb, "can": self.can, "home": self.url()}


def _refuse_nul(request: HttpRequest, *, query_only: bool = False) -> None:
    """PostgreSQL cannot store or search for one."""
    sent = request.GET if query_only else request.POST
    if "\0" in request.path or any("\0" in text for _, texts in sent.lists() for text in texts):
        raise Refused("Text cannot hold a NUL character.")


def _status_of(error: Exception) -> int:
    return 404 if isinstance(error, Missing) else 403 if isinstance(error, Forbidden) else 400


def _error_message(error: Exception) -> str:
    return wording.with_labels(first_message(error.detail) if isinstance(error, ValidationError) else str(error))


def _errors(error: Exception) -> dict[str, str]:
    """What is wrong with each field."""
    if isinstance(error, ValidationError) and isinstance(error.detail, dict):
        return {str(name): wording.with_labels(first_message(detail)) for name, detail in error.detail.items()}
    name = wording.field_named_in(str(error))
    return {name: _error_message(error)} if name else {}
