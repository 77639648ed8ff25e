API = {("post", "checkup/"): ("outsider", {"project": []})}
PAGES = {("get", "healthz"): ("nobody", None)}
