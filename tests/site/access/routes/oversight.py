from tests.site.access.routes import CLIMB

API = {
    ("get", f"{CLIMB}audit/"): ("viewer", None),
    ("get", "audit/"): ("site_admin", None),
    ("get", "storage/"): ("outsider", None),
}
PAGES = {
    ("get", f"{CLIMB}settings/audit/"): ("viewer", None),
    ("get", "account/audit/"): ("site_admin", None),
    ("get", "metrics"): ("session", None),  # No user's login opens it. Its own token has a test of its own.
}
