"""The rows. Invariants that a constraint can hold are held by one."""

from autolab.climbs.models import compute, invitations, research  # noqa: F401
from autolab.climbs.models.accounts import Token, User
from autolab.climbs.models.climbs import Climb, Event, Membership, Revision, Role
from autolab.climbs.models.jobs import Job
from autolab.climbs.models.messages import Message
from autolab.climbs.models.money import ModelCall, ModelPrice, ProviderKey
from autolab.climbs.models.nodes import Node
from autolab.climbs.models.runs import Run
from autolab.climbs.models.steps import Pulse, Step

__all__ = [
    "Climb",
    "Event",
    "Job",
    "Membership",
    "Message",
    "ModelCall",
    "ModelPrice",
    "Node",
    "ProviderKey",
    "Pulse",
    "Revision",
    "Role",
    "Run",
    "Step",
    "Token",
    "User",
]
