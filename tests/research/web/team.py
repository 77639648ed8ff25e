"""A scripted research team, which finds the fake web's two papers."""

from tests.support.model import call
from tests.support.web import BATCHES, WARMUP

QUESTION = "What lowers the loss of small transformers?"
READ = {"url": WARMUP.url, "title": WARMUP.title, "quote": "warmup of 200 steps lowered validation loss by 0.03"}
FOUND = {"url": BATCHES.url, "title": BATCHES.title, "quote": "Larger batches bring no gain beyond a critical size"}
REPORT = "## What helps\n\nBatches do little [2]. Warmup helps [1]."
SEARCH = call("search_papers", query="warmup transformers")
OPEN = call("read_page", url=WARMUP.url)
FINDINGS = call("submit_findings", findings=[READ | {"claim": "Warmup helps."}, FOUND | {"claim": "Batches do not."}])


def write(report=REPORT):
    return [call("write_report", title="Warm up", summary="A short warmup helps.", report=report)]


def script(model):
    model.functions["split"] = [call("split_question", questions=[f"Part {n}?" for n in range(1, 6)])]
    model.functions["research"] = lambda request: [FINDINGS] if "This is part" in request.text else [SEARCH, OPEN]
    model.functions["report"] = write()
    return model
