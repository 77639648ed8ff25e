"""Live checks of what the server depends on: the broker, the model, the search services and single sign-on."""

from django.conf import settings

from autolab.climbs.models import Climb
from autolab.common.findings import Finding, Status
from autolab.research.web.checkup import check_services
from autolab.site.checkup.model import check_models
from autolab.site.sso.checkup import check_providers

BROKER_TIMEOUT_S = 3


def check_outside(user_id: int, climb_id: str) -> list[Finding]:
    climb = Climb.objects.get(pk=climb_id) if climb_id else Climb(owner_id=user_id)
    return [_broker(), *check_models(climb), *_search(), *check_providers()]


def _broker() -> Finding:
    from kombu import Connection

    if settings.CELERY_BROKER_URL.startswith("filesystem"):
        return Finding.ok("broker", "Messages pass through files.")
    timeouts = dict.fromkeys(["socket_timeout", "socket_connect_timeout"], BROKER_TIMEOUT_S)
    try:
        with Connection(settings.CELERY_BROKER_URL, transport_options=timeouts) as broker:
            broker.connect()  # Which pings it.
    except Exception as error:
        return Finding.failed("broker", f"Redis does not answer: {error}", "Start it, and check AUTOLAB_REDIS_URL.")
    return Finding.ok("broker", "Redis answers.")


def _search() -> list[Finding]:
    status: dict[bool | None, Status] = {True: "ok", False: "failed", None: "off"}
    return [Finding(found.name, status[found.works], found.detail, found.advice) for found in check_services()]
