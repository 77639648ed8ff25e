from autolab.climbs.models import Identity

_IDENTITY = {}  # `names` fills this in.
# With no provider set up, these are closed to everyone. tests/system/test_sso.py has them open.
_ROUTES = ["<provider_id>/", "github/callback/", "<provider_id>/callback/"]

PAGES = {
    **{("get", f"sign-in/with/{route}"): ("session", None) for route in _ROUTES},
    ("do_disconnect", "account/"): ("owner", _IDENTITY),
}


def names(lab, owner):
    _IDENTITY["identity"] = Identity.objects.create(user=owner, issuer="https://id.test", subject="1", label="o").pk
    return {"provider_id": "oidc"}
