"""A node's side of a coding agent's session: claiming it, and reporting what the agent does and costs."""

import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from autolab.climbs.billing.actions import spending
from autolab.climbs.billing.queries import allowances
from autolab.climbs.core.errors import Fenced
from autolab.climbs.core.locks import from_now, locked, update
from autolab.climbs.fleet.actions.agent_sessions import end, wake
from autolab.climbs.fleet.queries.agent_sessions import open_sessions, order_of
from autolab.climbs.models import AgentSession, ModelPrice, Node, Step, Token
from autolab.climbs.models.encryption import decrypt
from autolab.common.errors import Refused
from autolab.common.files import is_safe_path
from autolab.common.git import EXECUTABLE, FILE
from autolab.common.protocol import MAX_FILES_KEPT, SessionEnding, SessionOrder
from autolab.common.text import plain

REPORT_COST_WITHIN_S = 120
"""An agent may report its cost only once its turn is over, which is after the step has its result."""
FIRST_RATE_LIMIT_WAIT_S = 60
MAX_GUESSED_WAIT_S = 1800
MAX_RATE_LIMIT_WAIT_S = 8 * 24 * 3600
MAX_FILES_SENT = 10 * MAX_FILES_KEPT


def claim(node: Node, holding: Collection[str]) -> list[SessionOrder]:
    """The node's sessions that it does not have yet. One whose first reply never arrived is sent again."""
    wanted, orders = open_sessions().filter(node=node).exclude(pk__in=holding), []
    for session_id, climb_id in wanted.values_list("id", "climb"):
        with locked(climb_id):
            if (session := wanted.filter(pk=session_id).first()) is None or _end_if_unwanted(session):
                continue
            if session.request or session.transcript:
                end(session, SessionEnding.LOST)
            else:
                token = secrets.token_urlsafe(32)
                update(session, digest=Token.digest_of(token), seen_at=timezone.now())
                orders.append(order_of(session, token))
    return orders


def session_for(session_id: str, token: str) -> AgentSession | None:
    """The session, if this is its token and that is still good."""
    is_good = Q(ended_at=None) | Q(ended_at__gt=from_now(-REPORT_COST_WITHIN_S))
    sessions = AgentSession.objects.filter(is_good, node__owner__is_active=True).defer("task", "transcript", "files")
    return sessions.filter(pk=session_id, digest=Token.digest_of(token)).first()


@contextmanager
def _session_transaction(session: AgentSession) -> Iterator[AgentSession]:
    with locked(session.climb_id):
        if (current := AgentSession.objects.filter(pk=session.pk, digest=session.digest).first()) is None:
            raise Fenced("This session no longer exists.")
        yield current


def report(
    session: AgentSession,
    entries: list[dict[str, Any]],
    usage: Mapping[str, Any] | None,
    request: dict[str, Any] | None,
    ended: Mapping[str, Any] | None,
) -> AgentSession:
    """Record what is new, and return the session as it then is. Repeating a report changes nothing."""
    is_fresh = session.seen_at and session.seen_at > from_now(-settings.HEARTBEAT_S / 2)
    if is_fresh and not (entries or usage or request or ended):
        return session  # The node is only asking for an answer, which it does several times a second.
    with _session_transaction(session) as session:
        update(session, seen_at=timezone.now())
        _record_entries(session, entries)
        if usage:
            _record_usage(session, **usage)
        if session.ending or _end_if_unwanted(session):
            return session
        if ended:
            _record_ending(session, **ended)
        elif request and request["number"] == session.answer.get("number", 0) + 1 and not _is_stored(session, request):
            _record_request(session, request)
        return session


def _is_stored(session: AgentSession, request: Mapping[str, Any]) -> bool:
    return bool(session.request.get("number") == request["number"])


def _end_if_unwanted(session: AgentSession) -> bool:
    step = Step.objects.defer("transcript").get(pk=session.step_id)
    if step.status in (Step.Status.DONE, Step.Status.FAILED):
        end(session, SessionEnding.DONE)
    elif step.status == Step.Status.CANCELLED or step.state.get("session") != session.id:
        end(session, SessionEnding.STOPPED)
    elif not session.climb.attachments.filter(node=session.node_id).exists():
        end(session, SessionEnding.STOPPED, "Its node no longer serves the climb.")
    return bool(session.ending)


def _without_secrets(session: AgentSession, text: str) -> str:
    """The agent gets none of the climb's secrets, but prep may have saved one in a file that it printed."""
    for secret in filter(None, (decrypt(each.ciphertext) for each in session.climb.secrets.all())):
        text = text.replace(secret, "*" * len(secret))
    return plain(text)


def _record_entries(session: AgentSession, entries: list[dict[str, Any]]) -> None:
    """Other steps' transcripts are shown nowhere, and may be private."""
    if not entries or session.step.kind not in (Step.Kind.CODE, Step.Kind.ANALYZE):
        return
    by_number = {entry["number"]: entry for entry in session.transcript}
    for entry in entries:
        by_number[entry["number"]] = entry | {key: _without_secrets(session, entry[key]) for key in ("text", "output")}
    update(session, transcript=[by_number[number] for number in sorted(by_number)])


def _record_usage(session: AgentSession, cost_usd: float | None, **tokens: int) -> None:
    """The figures are totals so far. Passing a cap ends every session that it covers, each at its next report."""
    price = ModelPrice.objects.filter(model=session.call.model).first()
    estimate = price.cost_usd(**tokens) if price else None
    spending.settle(session.call, estimate if cost_usd is None else Decimal(str(cost_usd)), **tokens)
    spent = next((each for each in allowances(session.climb, session.call.payer) if each.left_usd <= 0), None)
    if spent and not session.ending:
        end(session, SessionEnding.STOPPED, f"Nothing is left of {spent.name}.")


def _record_request(session: AgentSession, request: dict[str, Any]) -> None:
    if unknown := [path for path in request["changed"] if path not in session.files]:
        raise Refused(f"{unknown[0]!r} has not been sent.")
    if unsafe := [path for path in request["deleted"] if not is_safe_path(path)]:
        raise Refused(f"{unsafe[0]!r} is not a path in the repository.")
    update(session, request=request)
    wake(Step.objects.filter(pk=session.step_id))


def _record_ending(session: AgentSession, ending: SessionEnding, detail: str, resets_at: datetime | None) -> None:
    retry_at = _retry_at(session, resets_at) if ending == SessionEnding.RATE_LIMITED else None
    end(session, ending, _without_secrets(session, detail), retry_at)


def _retry_at(session: AgentSession, resets_at: datetime | None) -> datetime:
    """When the agent says that its limit resets. If it does not say, the wait doubles with each limit in a row."""
    if resets_at and resets_at > timezone.now():
        return min(resets_at, from_now(MAX_RATE_LIMIT_WAIT_S))
    earlier = AgentSession.objects.filter(node=session.node_id, agent=session.agent).exclude(ended_at=None)
    last = earlier.order_by("ended_at").only("ended_at", "retry_at").last()
    if not (last and last.retry_at and last.ended_at):
        return from_now(FIRST_RATE_LIMIT_WAIT_S)
    if last.retry_at > timezone.now():  # Both met the same limit.
        return last.retry_at
    return from_now(min(2 * (last.retry_at - last.ended_at).total_seconds(), MAX_GUESSED_WAIT_S))


def add_file(session: AgentSession, content: bytes, path: str, is_executable: bool) -> None:
    if not is_safe_path(path):
        raise Refused(f"{path!r} is not a path in the repository.")
    entry = [EXECUTABLE if is_executable else FILE, session.climb.repository.write_blob(content)]
    with _session_transaction(session) as session:
        if session.ending or not session.task["may_edit"]:
            raise Fenced("This session takes no files.")
        if len({*session.files, path}) > MAX_FILES_SENT:
            raise Refused(f"A session can send at most {MAX_FILES_SENT:,} files.")
        update(session, files=session.files | {path: entry})
