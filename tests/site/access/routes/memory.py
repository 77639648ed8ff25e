from tests.site.access.routes import CLIMB
from tests.support.lab import ok

API = {
    ("get", f"{CLIMB}memories/"): ("viewer", None),
    ("post", f"{CLIMB}memories/"): ("researcher", {"text": "Mind this."}),
    ("get", f"{CLIMB}memories/<memory>/"): ("viewer", None),
    ("get", f"{CLIMB}memories/summary/"): ("viewer", None),
    ("post", f"{CLIMB}memories/import/preview/"): ("researcher", {"text": "name,loss\nwider,1.5"}),
    ("post", f"{CLIMB}memories/import/"): ("researcher", {"text": "name,loss\nwider,1.5"}),
    ("patch", f"{CLIMB}memories/<memory>/"): ("owner", {"title": "Its author's alone", "version": 1}),
    ("delete", f"{CLIMB}memories/<memory>/"): ("admin", None),
}
PAGES = {
    ("get", f"{CLIMB}memory/"): ("viewer", None),
    ("do_add", f"{CLIMB}memory/"): ("researcher", {"text": "Mind this."}),
    ("do_preview", f"{CLIMB}memory/"): ("researcher", None),
    ("do_import", f"{CLIMB}memory/"): ("researcher", None),
    ("get", f"{CLIMB}memory/<memory>/"): ("viewer", None),
    ("do_edit", f"{CLIMB}memory/<memory>/"): ("owner", {"text": "Its author's alone", "version": 1}),
    ("do_delete", f"{CLIMB}memory/<memory>/"): ("admin", None),
}


def names(lab, owner):
    return {"memory": ok(lab.post("memories/", text="Mind this."))["id"]}
