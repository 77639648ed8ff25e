"""Storing a climb's secrets. Only its runs are given their values."""

import re

from django.utils import timezone

from autolab.climbs.core.access import require_role
from autolab.climbs.core.errors import Missing
from autolab.climbs.core.locks import locked, record
from autolab.climbs.models import Climb, Role, Secret, User
from autolab.climbs.models.encryption import encrypt
from autolab.common.errors import Refused

MIN_CHARACTERS, MAX_CHARACTERS = 6, 10_000
MAX_NAME_CHARACTERS = 100
MAX_SECRETS = 50


def put(user: User, climb: Climb, name: str, value: str) -> Secret:
    require_role(user, climb, Role.ADMIN)
    _check(name, value)
    with locked(climb.id) as climb:
        if climb.secrets.exclude(name=name).count() >= MAX_SECRETS:
            raise Refused(f"A climb can have {MAX_SECRETS} secrets. Remove one first.")
        record(climb, "secret_set", name, user)
        fields = {"ciphertext": encrypt(value), "set_at": timezone.now()}
        return climb.secrets.update_or_create(name=name, defaults=fields)[0]


def _check(name: str, value: str) -> None:
    if len(name) > MAX_NAME_CHARACTERS:
        raise Refused(f"The secret's name has {len(name):,} characters, and the limit is {MAX_NAME_CHARACTERS}.")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise Refused("A secret's name must be a valid environment variable name, such as HF_TOKEN.")
    if name.startswith(("AUTOLAB_", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES")):
        raise Refused(f"AutoLab sets {name} itself.")
    if len(value.strip()) < MIN_CHARACTERS:
        raise Refused(
            f"A value of under {MIN_CHARACTERS} characters cannot be masked without garbling the logs. "
            f"If it is not secret, put {name}=VALUE in the run command."
        )
    if len(value) > MAX_CHARACTERS:
        raise Refused(f"The secret has {len(value):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    if "\0" in value:
        raise Refused("The secret holds a NUL character, which an environment variable cannot.")


def remove(user: User, climb: Climb, name: str) -> None:
    require_role(user, climb, Role.ADMIN)
    with locked(climb.id) as climb:
        if not climb.secrets.filter(name=name).delete()[0]:
            raise Missing(f"There is no secret {name}. `autolab settings secret` lists them.")
        record(climb, "secret_removed", name, user)
