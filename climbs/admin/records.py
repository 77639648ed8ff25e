"""Admin pages with no actions. Private threads and their contents are hidden, even from site admins."""

from django.db.models import Q

from autolab.climbs import models
from autolab.climbs.admin.base import register
from autolab.climbs.models import chat, invitations, literature, pools

register(models.Revision, "climb job became_main_at", "climb", "commit")
register(models.Run, "climb job purpose status node score", "status purpose ending climb", "id job__id")
register(models.Environment, "climb digest", "climb", "python")
register(models.Artifact, "run size_bytes", "run__climb", "path run__id")
register(models.Event, "climb actor text created_at", "kind climb", "text")
register(
    models.Step,
    "climb job status attempt problem",
    "kind status climb",
    "job__id problem",
    shown=~Q(kind=models.Step.Kind.LEARN) & Q(message__thread__owner=None),
)
register(
    models.Command,
    "climb node text ending exit_code",
    "ending climb",
    "text step__job__id",
    shown=Q(step__message__thread__owner=None),
)
register(
    models.AgentSession,
    "climb node agent ending detail",
    "ending agent climb",
    "step__job__id detail",
    hidden="task request answer",
    shown=~Q(step__kind=models.Step.Kind.LEARN) & Q(step__message__thread__owner=None),
)
register(models.Storage, "climb code_bytes log_bytes artifact_bytes", "climb__owner", "climb__slug")
register(models.Timing, "status bound_s count", "of status", "name")
register(models.Identity, "user", "issuer", "label user__username")
register(models.Pulse, "at", "at", "name")
register(chat.Thread, "climb active_at", "climb", "id climb__slug", shown=Q(owner=None))
register(models.Message, "climb by author steers", "by climb", "text", shown=Q(thread__owner=None), hidden="original")

register(models.Node, "owner slots cpu seen_at", "owner", "name cpu")
register(models.JoinToken, "user node expires_at", "climb", "user__username")
register(pools.Machine, "pool state node cost_usd", "state pool", "id reason")
register(models.Secret, "climb set_at", "climb", "name")
register(invitations.Approval, "user is_granted expires_at", "is_granted", "code user__username")

register(models.ModelCall, "payer climb input_tokens output_tokens cost_usd", "model climb", "model payer__username")
register(models.CostTotal, "payer climb cost_usd", "climb", "payer__username")
register(models.JobTotal, "climb kind origin", "climb status", "climb__slug")
register(models.ModelPrice, "input_usd output_usd", "model", "model")
register(models.ProviderKey, "user climb created_at", "provider", "user__username climb__slug")

register(literature.Research, "job depth by_agent", "depth by_agent", "job__name report")
register(literature.Topic, "searches ended_at", "research__job__climb", "question")
register(literature.Source, "climb url is_confirmed", "is_confirmed climb", "url abstract")
register(literature.Pace, "free_at throttles problem", "free_at", "name")
register(literature.CachedAnswer, "expires_at", "expires_at", "key", hidden="value")
