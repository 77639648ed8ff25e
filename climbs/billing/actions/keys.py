"""Storing model providers' API keys. Only the model client reads them: the API never returns one."""

from django.db.models import QuerySet

from autolab.climbs.billing.actions.spending import try_again
from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import record
from autolab.climbs.models import Climb, ProviderKey, Role, User
from autolab.climbs.models.encryption import encrypt
from autolab.common.errors import Refused
from autolab.common.keys import KEY_VARIABLES


def keys_of(user: User, climb: Climb | None) -> QuerySet[ProviderKey]:
    """The climb's keys, or the user's personal keys if `climb` is None."""
    if climb is None:
        return user.provider_keys.all()
    require_role(user, climb, Role.ADMIN)
    return climb.provider_keys.all()


def add(user: User, climb: Climb | None, provider: str, key: str) -> ProviderKey:
    if provider not in KEY_VARIABLES:
        raise Refused(f"There is no provider {provider}. Choose one of: {', '.join(KEY_VARIABLES)}.")
    holder = {"climb": climb} if climb else {"user": user}
    stored, _ = keys_of(user, climb).update_or_create(
        provider=provider, defaults={**holder, "ciphertext": encrypt(key)}
    )
    record(climb, "key_set", provider, user)
    try_again([climb] if climb else list(user.owned_climbs.all()), Climb.Trouble.MODEL)
    return stored


def remove(user: User, climb: Climb | None, provider: str) -> None:
    if not keys_of(user, climb).filter(provider=provider).delete()[0]:
        raise Missing(f"There is no {provider} key here. `autolab keys` lists them.")
    record(climb, "key_removed", provider, user)
