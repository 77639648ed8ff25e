"""What the agent is doing and why, given `Facts` about the climb. The first matching rule wins."""

from dataclasses import dataclass
from enum import StrEnum

from autolab.common.figures import count


class Agent(StrEnum):
    STOPPED = "stopped"
    STOPPING = "stopping"
    NEEDS_ATTENTION = "needs_attention"
    RUNNING = "running"
    NO_LLM = "no_llm"
    IDLE = "idle"


@dataclass(frozen=True)
class Facts:
    status: str
    completion: str = ""
    attention: str = ""
    stranded: str = ""
    """Why work waits for a node, if it does."""
    awaited: str = ""
    """The state of a rented machine that is not ready yet, or why its pool is waiting to retry."""
    running: int = 0
    ready: int = 0
    unjudged: int = 0
    """The experiments that have code and no verdict. Between two runs, one may have neither a run nor a step."""
    steps: tuple[str, ...] = ()
    """The kinds of the steps that are running or about to."""
    postponed: str = ""
    """Why a step is waiting to be retried, if one is."""
    has_baseline: bool = True
    has_model: bool = False
    uncoded: int = 0
    taken: int = 0
    """The ideas that outside agents are coding. They are not among the uncoded."""
    autogen: bool = True
    can_tune: bool = False
    pause: str = ""
    """Why the planner proposes nothing, if it has paused."""


_DOING = {
    "tune": "choosing values",
    "plan": "planning",
    "code": "writing code",
    "analyze": "analyzing",
    "stop_check": "checking the stop policy",
    "summarize": "updating its summary",
    "split": "planning deep research",
    "research": "doing deep research",
    "report": "writing a research report",
}
_GET_A_MODEL = "Set AUTOLAB_MODEL on the server or use `autolab settings --model`"


def agent_status(facts: Facts) -> tuple[Agent, str]:
    if facts.status != "active":
        return _not_active(facts)
    if facts.attention:
        return Agent.NEEDS_ATTENTION, facts.attention
    if facts.stranded and not facts.running:
        return Agent.NEEDS_ATTENTION, facts.stranded
    if facts.running or facts.ready or facts.unjudged or facts.steps or facts.postponed or facts.taken:
        parts = [_activity(facts), facts.postponed, facts.stranded, facts.awaited, facts.pause]
        return Agent.RUNNING, " ".join(filter(None, dict.fromkeys(parts)))
    if not facts.has_model and facts.uncoded:
        advice = f"{_GET_A_MODEL}, or have your own agent run `autolab take`."
        return Agent.NO_LLM, f"Writing the code of {count(facts.uncoded, 'job')} needs a model. {advice}"
    if not facts.autogen:
        return Agent.IDLE, "Autogen is off and the queue is empty. Run `autolab submit` or `autolab status autogen on`."
    if not facts.has_model and not facts.can_tune:
        return Agent.NO_LLM, f"Nothing proposes experiments. {_GET_A_MODEL} or `--tune`."
    return Agent.IDLE, facts.pause or "Nothing is due at this moment."


def _not_active(facts: Facts) -> tuple[Agent, str]:
    if facts.status == "setting_up":
        return Agent.STOPPED, "The climb has not been started. Run `autolab start`."
    if facts.running or facts.steps:
        sooner = " `autolab stop --now` ends it sooner." if facts.running or set(facts.steps) - {"analyze"} else ""
        return Agent.STOPPING, f"{_activity(facts)} Nothing new starts.{sooner}"
    return Agent.STOPPED, facts.completion or "The climb is stopped. Run `autolab start` to resume it."


def _activity(facts: Facts) -> str:
    doing = [f"{count(facts.running, 'run')} under way"] if facts.running else []
    doing += [f"{facts.ready} ready"] if facts.ready and facts.status == "active" else []
    doing += [words for kind, words in _DOING.items() if kind in facts.steps]
    doing += [f"{count(facts.taken, 'idea')} with outside agents"] if facts.taken and facts.status == "active" else []
    otherwise = "evaluating results" if facts.has_baseline else "preparing the baseline"
    text = ", ".join(doing) or ("waiting" if facts.postponed else otherwise)
    return f"{text[0].upper()}{text[1:]}."
