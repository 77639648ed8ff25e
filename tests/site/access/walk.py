"""Finding every route, and asking it as each kind of caller."""

import importlib
import pkgutil
import re

from django.urls import URLResolver

from autolab.site import urls
from tests.site.access import routes

API_ROOT = "api/v1/"
RANKS = ["nobody", "outsider", "viewer", "researcher", "admin", "owner"]
TABLES = [importlib.import_module(found.name) for found in pkgutil.iter_modules(routes.__path__, f"{routes.__name__}.")]
API = {(verb, API_ROOT + route): entry for t in TABLES for (verb, route), entry in getattr(t, "API", {}).items()}
PAGES = {key: entry for table in TABLES for key, entry in getattr(table, "PAGES", {}).items()}


def every_route(patterns=urls.urlpatterns, prefix=""):
    """Pairs of a verb and a route. Each act of a page counts as a verb."""
    for pattern in patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from every_route(pattern.url_patterns, route)
        else:
            yield from ((verb, route) for verb in _verbs_of(getattr(pattern.callback, "view_class", None)))


def _verbs_of(view):
    if view is None:
        return ["get"]
    verbs = [verb for verb in ("get", "post", "put", "patch", "delete") if hasattr(view, verb)]
    if hasattr(view, "admit"):
        return [verb for verb in verbs if verb != "post"] + [name for name in dir(view) if name.startswith("do_")]
    return [verb for verb in verbs if verb != "put" or not hasattr(view, "form_valid")]  # There it only means post.


def names_in(lab, owner):
    """A value for each parameter of the routes."""
    return {name: value for t in TABLES if hasattr(t, "names") for name, value in t.names(lab, owner).items()}


def path_of(route, names):
    return "/" + re.sub(r"<(\w+)>", lambda parameter: str(names[parameter[1]]), route)


def admitted_by(least):
    """Nodes and site admins stand apart from the ranks. A session's own token is tested with coding agents."""
    if least == "session":
        return set()
    if least not in RANKS:
        return {least}
    return {*RANKS[RANKS.index(least) :], *(["node"] * (least == "nobody"))}


def worth_asking(least, callers):
    """Everyone who must be turned away, and the lowest and the highest of those who must not."""
    admitted = admitted_by(least)
    between = RANKS[RANKS.index(least) + 1 : -1] if least in RANKS else []
    return sorted({*callers, *admitted} - set(between))


def is_turned_away(response):
    is_sent_to_sign_in = re.match(r"/(sign-in|admin/login)/\?next=", response.get("Location", ""))
    return response.status_code in (401, 403, 404) or bool(is_sent_to_sign_in)
