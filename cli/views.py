"""Formatting jobs and climb statuses as text."""

from collections.abc import Iterable

from autolab.cli import output
from autolab.cli.json_types import Json
from autolab.common.figures import count, figure, money, savings, size_in_words, some
from autolab.common.packages import PackageDifference

UNDER_WAY = ("queued", "coding", "ready", "running", "analyzing", "confirming", "researching")
_ONLY_TOGETHER = "only together with other changes. `autolab prune` tries main without it."
_CONFINED = "Runs read no logins, and write only to their folder, the data, $AUTOLAB_OUTPUT_DIR, $TMPDIR and caches."


def shown_status(job: Json) -> str:
    """A successful revert or prune is stored as "merged", because it changed main. Show it as "applied"."""
    return "applied" if job.get("origin") in ("revert", "prune") and job["status"] == "merged" else str(job["status"])


def job_row(job: Json) -> list[str]:
    verb = "brings back" if job.get("origin") == "revert" else "contains"
    contains = f"{verb} {some([each[:8] for each in job['contains']])}" if job.get("contains") else ""
    together = "shown only together" if job.get("shown_only_together") else ""
    notes = "; ".join(filter(None, [contains, _follow_up_note(job), together, _taken_note(job)]))
    name = f"{job['name']} ({notes})" if notes else job["name"]
    return [job["id"][:8], shown_status(job), output.score(job["score"]), name]


def job_title(job: Json) -> str:
    status = ", then ".join(filter(None, [shown_status(job), _follow_up_note(job)]))
    return f"{job['id'][:8]} {job['name']} ({status})"


def _follow_up_note(job: Json) -> str:
    if job["reverted_in"]:
        return f"reverted in {job['reverted_in'][:8]}"
    again = " again" if job["status"] == "merged" else ""
    return f"merged{again} in {job['merged_in'][:8]}" if job["merged_in"] else ""


def taker(taken: Json) -> str:
    """Such as "USER (codex), until 2026-03-01 14:05 UTC". The server gives times in UTC."""
    name = (taken["by"] or "a former member") + (f" ({taken['agent']})" if taken["agent"] else "")
    return f"{name}, until {taken['until'][:16].replace('T', ' ')} UTC" if taken["until"] else name


def _taken_note(job: Json) -> str:
    return f"taken by {taker(job['taken'])}" if job.get("taken") and job["taken"]["until"] else ""


def goal_pairs(settings: Json) -> list[tuple[str, str]]:
    return [
        ("Objective", settings["objective"]),
        ("Metric", f"{settings['direction']} {settings['metric']}"),
        ("Also minimize", ", ".join(settings.get("also_minimize", ()))),
        ("Also maximize", ", ".join(settings.get("also_maximize", ()))),
        ("Constraints", settings["constraints"]),
        ("Requires", ", ".join(settings["require"])),
        ("Run", settings["run"]),
        ("Confined", _CONFINED if settings.get("confine") else ""),
    ]


def numbered_sources(references: list[Json]) -> list[str]:
    lines = []
    for number, reference in enumerate(references, 1):
        name = ", ".join(filter(None, [reference["title"], reference.get("spot")]))
        lines.append(" ".join(filter(None, [f"[{number}]", name, reference["url"]])))
        lines += [f'    "{reference["quote"]}"'] if reference.get("quote") else []
    return lines


def _idea(job: Json) -> str:
    """The job's idea, or "" if it only repeats the name, as a short idea does."""
    return "" if job["idea"] == job["name"] else str(job["idea"])


def job_summary(job: Json) -> list[tuple[str, str]]:
    return [
        ("Idea", _idea(job)),
        ("Sources", "\n".join(numbered_sources(job["references"]))),
        ("Result", job["result"]),
    ]


def job_gist(job: Json) -> str:
    """The text under a job's title in a list: its result, or else its idea or research progress."""
    if not job["research"]:
        return str(job["result"] or _idea(job))
    if job["status"] == "completed":
        return f"{count(len({reference['url'] for reference in job['references']}), 'source')}. {job['result']}"
    return str(job["result"] or research_progress(job))


def research_progress(job: Json) -> str:
    return " ".join(filter(None, [job["research"]["progress"], job["delay"]]))


def _research_in_full(job: Json) -> list[str]:
    research, is_running = job["research"], not job["ended_at"]
    states = ((topic["question"], "done" if topic["ended_at"] else topic["activity"]) for topic in research["topics"])
    lines = output.labelled(
        [
            ("Job", f"{job['id'][:8]} {job['name']}"),
            ("Status", job["status"]),
            ("Question", research["question"]),
            ("Context", research["context"]),
            ("Depth", f"{research['depth']}, {count(research['researchers'], 'researcher')}"),
            ("Progress", research_progress(job)),
            ("Topics", "\n".join(f"{topic} ({state or 'starting'})" for topic, state in states) * is_running),
            ("From", job["author"] or "agent"),
            ("Cost", money(job["cost_usd"]) if job["cost_usd"] else ""),
            ("Result", job["result"]),
        ]
    )
    return [*lines, "", research["report"], "", *numbered_sources(job["references"])] if research["report"] else lines


def job_in_full(job: Json, related: Iterable[Json] = ()) -> list[str]:
    """The output of `show`. `related` gives titles for the jobs it contains or reverts; the rest are shown by id."""
    if job["research"]:
        return _research_in_full(job)
    titles = {each["id"]: job_title(each) for each in related}
    commit = f"{job['commit'][:8]} on {(job['base'] or 'nothing')[:8]}" if job["base"] else (job["commit"] or "")[:8]
    lines = output.labelled(
        [
            ("Job", f"{job['id'][:8]} {job['name']}"),
            ("Status", shown_status(job)),
            *job_summary(job),
            ("Contains", "\n".join(titles.get(each, each[:8]) for each in job.get("contains", ()))),
            ("Takes out", "\n".join(titles.get(each, each[:8]) for each in job.get("removes", ()))),
            ("Merged in", (job["merged_in"] or "")[:8]),
            ("Shown", _ONLY_TOGETHER if job.get("shown_only_together") else ""),
            ("Reverted in", (job["reverted_in"] or "")[:8]),
            ("Evidence", _evidence(job["evidence"]) if job["evidence"] else ""),
            ("Metrics", ", ".join(f"{name}={figure(value, 5)}" for name, value in job.get("metrics", {}).items())),
            ("Trackers", "\n".join(link["url"] for run in job["runs"] for link in run.get("links", ()))),
            ("Outputs", "\n".join(_absent_files(job.get("absent_files", ())))),
            ("Review", "" if job["review"] == "unreviewed" and job["status"] != "merged" else job["review"]),
            ("From", " ".join([job["author"] or job["origin"], *(source[:8] for source in job["made_from"])])),
            ("Taken by" if _taken_note(job) else "Code from", taker(job["taken"]) if job.get("taken") else ""),
            ("Commit", commit),
            ("Run", job["run"] or ""),
            ("Interpreter", next((run["interpreter"] for run in reversed(job["runs"]) if run.get("interpreter")), "")),
            ("Packages", "\n".join(str(PackageDifference(**each)) for each in job.get("packages", ()))),
            ("Cost", money(job["cost_usd"]) if job["cost_usd"] else ""),
            ("Locked", ", ".join(job["locked"])),
        ]
    )
    return [*lines, "", *output.table([_run_row(run) for run in job["runs"]])] if job["runs"] else lines


def _absent_files(files: Iterable[Json]) -> list[str]:
    """Each run of a job writes the same files, so those with the same fate share a line."""
    by_note: dict[str, dict[str, int]] = {}
    for file in files:
        by_note.setdefault(file["note"], {})[file["path"]] = file["size_bytes"]
    sized = {note: [f"{path} ({size_in_words(size)})" for path, size in by_note[note].items()] for note in by_note}
    return [f"{some(names)}: {note}" for note, names in sized.items()]


def _evidence(evidence: Json) -> str:
    gain = f"gain {figure(evidence['gain'], 3)}"
    if interval := evidence["interval"]:
        gain += f", 90% interval {figure(interval[0], 3)} to {figure(interval[1], 3)}"
    if evidence["noise"]:
        gain += f", noise {figure(evidence['noise'], 2)}"
    scores, base = (" ".join(map(output.score, evidence[key])) for key in ("scores", "base_scores"))
    return f"{gain}\nthis: {scores}\nmain: {base}\n{evidence['metric']}, evaluation version {evidence['evaluation']}"


def _run_row(run: Json) -> list[str]:
    place = [f"run {run['id'][:8]}", run["purpose"], run["status"], f"seed {run['seed']}", run["node"] or "-"]
    return [*place, output.score(run["score"]), run["problem"] or run["score_line"]]


def score_summary(status: Json) -> str:
    """The baseline and best scores, such as "val_loss 3.41 → 3.29, over 3 runs"."""
    if status["best"] is None:
        return f"{status['metric']} has no score yet"
    scores = dict.fromkeys(output.score(status[key]) for key in ("baseline", "best") if status[key] is not None)
    noise = f", noise {figure(status['noise'], 2)}" if status["noise"] else ""
    return f"{status['metric']} {' → '.join(scores)}, over {count(status['best_runs'], 'run')}{noise}"


def agent_state(status: Json) -> str:
    return "no model" if status["agent"] == "no_llm" else str(status["agent"].replace("_", " "))


def agent_line(status: Json) -> str:
    return f"{agent_state(status).capitalize()}: {status['reason']}"


def delay_notice(status: Json) -> list[str]:
    """The agent's status line if it is not running, to explain why the user's request may have to wait."""
    return [] if status["agent"] == "running" else [agent_line(status)]


def tally(status: Json) -> str:
    """Counts by status: open jobs first, then ended experiments, counted as on the overview page and in the report."""
    counts, ended = status["counts"], status.get("tally")
    if ended:
        counts = {name: counts[name] for name in UNDER_WAY} | ended["experiments"] | {"cancelled": counts["cancelled"]}
    words = [f"{number} {name}" for name, number in counts.items() if number]
    follow_ups = [count(ended["follow_ups"], "follow-up")] if ended and ended["follow_ups"] else []
    return ", ".join([*words, *follow_ups])


def _main(status: Json) -> str:
    ended = status.get("tally", {})
    moves = " and ".join(count(ended[f"{noun}s"], noun) for noun in ("merge", "revert") if ended.get(f"{noun}s"))
    return f"{status['main'][:8]}, after {moves}" if moves else str(status["main"][:8])


def _node_state(node: Json) -> str:
    load = f"{node['busy']} of {node['slots']} busy"
    if node["state"] == "online":
        return f"{load}, see `autolab nodes`" if node["problem"] else load
    return f"{load}, {node['state'].replace('_', ' ')}" if node["online"] else "offline"


def status_pairs(status: Json) -> list[tuple[str, str]]:
    nodes = (f"{node['name']} ({_node_state(node)})" for node in status["nodes"])
    cap = "" if status["max_cost_usd"] is None else f" of {money(status['max_cost_usd'])}"
    shares = f": {money(status['model_cost_usd'])} on models, {money(status['machine_cost_usd'])} on machines"
    shares = shares if status["machine_cost_usd"] else ""
    return [
        ("Climb", f"{status['project']} ({status['status']})"),
        ("Score", score_summary(status)),
        ("Agent", agent_line(status)),
        ("Autogen", "on" if status["autogen"] else "off"),
        ("Main", _main(status)),
        ("Jobs", tally(status) or "no experiments yet"),
        ("Taken", "\n".join(f"{idea['id'][:8]} {idea['name']}: {taker(idea)}" for idea in status.get("taken", ()))),
        ("Nodes", ", ".join(nodes) or "none. Attach this machine with `autolab serve`."),
        ("Model", status["model"]),
        ("Spent", f"{money(status['cost_usd'])}{cap}{shares}" if status["model"] or status["cost_usd"] else ""),
        ("Saved", savings(3600 * status.get("saved_hours", 0))),
        ("Link", status["url"]),
    ]
