from tests.site.access.routes import CLIMB
from tests.support.lab import ok

NODE = {"protocol": 1, "name": "n", "identity": "m", "slots": 1, "cpu": "c", "gpus": {}, "labels": []}

API = {
    ("post", "nodes/"): ("researcher", NODE | {"projects": ["owner/test-climb"]}),
    ("get", f"{CLIMB}nodes/"): ("viewer", None),
    ("post", f"{CLIMB}nodes/"): ("owner", {"name": "box"}),
    ("delete", f"{CLIMB}nodes/<node>/"): ("admin", None),
    ("get", f"{CLIMB}nodes/<node>/drain/"): ("viewer", None),
    ("post", f"{CLIMB}nodes/<node>/drain/"): ("admin", {}),
    ("post", f"{CLIMB}nodes/<node>/resume/"): ("admin", {}),
    ("post", f"{CLIMB}join-tokens/"): ("researcher", {}),
    ("post", "nodes/join/"): ("nobody", {}),
    ("get", f"{CLIMB}secrets/"): ("viewer", None),
    ("put", f"{CLIMB}secrets/<secret>/"): ("admin", {"value": "another one"}),
    ("delete", f"{CLIMB}secrets/<secret>/"): ("admin", None),
    ("get", f"{CLIMB}jobs/<job>/artifacts/"): ("viewer", None),
    ("get", f"{CLIMB}runs/<run>/artifacts/"): ("viewer", None),
    ("get", f"{CLIMB}artifacts/<artifact>/"): ("viewer", None),
    ("post", "node/runs/<run>/artifacts/"): ("node", {}),
    ("get", f"{CLIMB}main/artifacts/"): ("viewer", None),
    ("post", "node/kept/"): ("node", {}),
    ("post", "node/kept/<artifact>/"): ("node", {}),
    ("post", "node/claim/"): ("node", {}),
    ("post", "node/heartbeat/"): ("node", {}),
    ("post", "node/goodbye/"): ("node", {}),
    ("post", "node/runs/<run>/log/"): ("node", {}),
    ("post", "node/runs/<run>/finish/"): ("node", {}),
    ("post", "node/commands/claim/"): ("node", {}),
    ("post", "node/commands/<command>/files/"): ("node", {}),
    ("post", "node/commands/<command>/finish/"): ("node", {}),
    ("post", "agent-sessions/<session>/report/"): ("session", {}),
    ("post", "agent-sessions/<session>/files/"): ("session", {}),
}


def names(lab, owner):
    ok(lab.api.put(f"{lab.route}secrets/HF_TOKEN/", {"value": "hunter22"}))
    machine = lab.machines[0]
    ok(lab.post("checks/"))
    run = machine.claim()
    ok(machine.upload(run, "plot.png", b"x"))
    ok(machine.finish(run))
    (artifact,) = ok(lab.api.get(f"{lab.route}runs/{run['run']}/artifacts/"))
    return {
        "node": lab.status()["nodes"][0]["id"],
        "secret": "HF_TOKEN",
        "artifact": artifact["id"],
        "command": "c",
        "session": "s",
    }
