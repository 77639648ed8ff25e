"""The server's side of `autolab server`. The CLI runs this as a program, and so never imports Django."""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from autolab.common.errors import Refused
from autolab.common.home import server_home

# Each command imports what it needs: the launcher must stay small, and the models need Django to be set up.


def launch(host: str, port: str, only: str) -> None:
    from autolab.site import launcher

    launcher.launch(host, int(port), only or None)


def prepare(url: str = "") -> None:
    from autolab.site import installation

    installation.prepare()
    from autolab.research.llm.providers import check_configuration
    from autolab.site import local_accounts

    check_configuration()
    if url and (welcome := local_accounts.log_this_machine_in(url)):
        print(welcome)


def add_user(name: str, role: str) -> object:
    from autolab.site import installation

    installation.prepare()
    from autolab.site import local_accounts

    return local_accounts.add_user(name, site_admin=role == "admin")


def readmit(name: str) -> object:
    from autolab.site import installation

    installation.prepare()
    from autolab.site import local_accounts

    return local_accounts.readmit(name)


def backup(path: str) -> object:
    from autolab.site import installation
    from autolab.site.backup.saving import save

    if not (server_home() / "secret_key").exists():
        raise Refused(f"No server has run on {server_home()}. Set AUTOLAB_HOME as it is set for the server.")
    with installation.using_database():
        return asdict(save(Path(path)))


def restore(path: str) -> object:
    from autolab.site import installation
    from autolab.site.backup import restoring

    with installation.exclusively(), installation.using_database():
        return asdict(restoring.restore(Path(path)))


def checkup(user_id: str, climb_id: str) -> object:
    from autolab.site import installation

    with installation.using_database():
        from autolab.site.checkup.outside import check_outside

        return [asdict(found) for found in check_outside(int(user_id), climb_id)]


VERBS: list[Callable[..., object]] = [launch, prepare, add_user, readmit, backup, restore, checkup]


def _ignore_other_projects() -> None:
    """Drop environment variables meant for the user's own Django, Celery or gunicorn, which ours would also read."""
    for name in [name for name in os.environ if name.startswith(("CELERY_", "DJANGO_", "GUNICORN_"))]:
        del os.environ[name]
    os.environ.pop("WEB_CONCURRENCY", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = os.environ.get("AUTOLAB_SETTINGS_MODULE") or "autolab.site.settings"


def _reach_loopback_directly() -> None:
    """A proxy cannot reach a model or a search service on this machine, and would be sent its key."""
    if any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
        if exempt.strip() != "*":
            exempt = f"{exempt},localhost,127.0.0.1,::1".lstrip(",")
        os.environ.update(no_proxy=exempt, NO_PROXY=exempt)


if __name__ == "__main__":
    _ignore_other_projects()
    _reach_loopback_directly()
    try:
        if (result := {verb.__name__: verb for verb in VERBS}[sys.argv[1]](*sys.argv[2:])) is not None:
            print(json.dumps(result))
    except (Refused, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(1)
