from tests.site.access.routes import CLIMB
from tests.support.lab import ok

TERMS = {"name": "slurm", "provider": "slurm", "max_machines": 1, "price_usd": 0, "idle_s": 60, "launcher": "one"}

API = {
    ("get", f"{CLIMB}pools/"): ("viewer", None),
    ("post", f"{CLIMB}pools/"): ("researcher", TERMS),
    ("post", f"{CLIMB}pools/<pool>/exchange/"): ("owner", {"launcher": "one"}),
    ("post", f"{CLIMB}pools/<pool>/stop/"): ("admin", {}),
}
_POOL = {}  # `names` fills it in.
PAGES = {("do_stop_pool", f"{CLIMB}nodes/"): ("admin", _POOL)}


def names(lab, owner):
    _POOL["pool"] = ok(lab.post("pools/", **TERMS))["id"]
    return dict(_POOL)
