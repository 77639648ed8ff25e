from tests.access.routes import CLIMB
from tests.support.lab import ok

TERMS = {"name": "slurm", "provider": "slurm", "max_machines": 1, "price_usd": 0, "idle_s": 60, "launcher": "one"}

API = {
    ("get", f"{CLIMB}pools/"): ("viewer", None),
    ("post", f"{CLIMB}pools/"): ("researcher", TERMS),
    ("post", f"{CLIMB}pools/<pool>/exchange/"): ("owner", {"launcher": "one"}),
    ("post", f"{CLIMB}pools/<pool>/stop/"): ("admin", {}),
}


def names(lab, owner):
    return {"pool": ok(lab.post("pools/", **TERMS))["id"]}
