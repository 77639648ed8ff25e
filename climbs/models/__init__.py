"""The database models. Wherever possible, a database constraint enforces their invariants."""

from autolab.climbs.models.accounts import Identity, Token, User
from autolab.climbs.models.agent_sessions import AgentSession
from autolab.climbs.models.billing import ModelCall, ModelPrice, ProviderKey
from autolab.climbs.models.chat import Message, Thread
from autolab.climbs.models.climbs import Climb, Event, Membership, Revision, Role
from autolab.climbs.models.commands import Command
from autolab.climbs.models.invitations import Approval, Invitation
from autolab.climbs.models.jobs import Job
from autolab.climbs.models.literature import CachedAnswer, Pace, Research, Source, Topic
from autolab.climbs.models.nodes import Attachment, JoinToken, Node
from autolab.climbs.models.pools import Machine, Pool
from autolab.climbs.models.runs import Artifact, Environment, Run
from autolab.climbs.models.secrets import Secret
from autolab.climbs.models.steps import Pulse, Step
from autolab.climbs.models.totals import CostTotal, JobTotal
from autolab.climbs.models.usage import Storage, Timing

__all__ = [
    "AgentSession",
    "Approval",
    "Artifact",
    "Attachment",
    "CachedAnswer",
    "Climb",
    "Command",
    "CostTotal",
    "Environment",
    "Event",
    "Identity",
    "Invitation",
    "Job",
    "JobTotal",
    "JoinToken",
    "Machine",
    "Membership",
    "Message",
    "ModelCall",
    "ModelPrice",
    "Node",
    "Pace",
    "Pool",
    "ProviderKey",
    "Pulse",
    "Research",
    "Revision",
    "Role",
    "Run",
    "Secret",
    "Source",
    "Step",
    "Storage",
    "Thread",
    "Timing",
    "Token",
    "Topic",
    "User",
]
