from tests.access.routes import CLIMB

NODE = {"protocol": 1, "name": "n", "machine": "m", "slots": 1, "cpu": "c", "gpus": {}, "labels": []}

API = {
    ("post", "nodes/"): ("researcher", NODE | {"projects": ["owner/test-climb"]}),
    ("get", f"{CLIMB}nodes/"): ("viewer", None),
    ("post", "node/claim/"): ("node", {}),
    ("post", "node/heartbeat/"): ("node", {}),
    ("post", "node/goodbye/"): ("node", {}),
    ("post", "node/runs/<run>/log/"): ("node", {}),
    ("post", "node/runs/<run>/finish/"): ("node", {}),
}
