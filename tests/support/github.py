"""A stand-in for GitHub Enterprise Server's OAuth web flow, and for the REST routes that signing in uses."""

import base64
import hashlib
import json
import secrets
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.proxy import LoopbackServer, QuietHandler

CLIENT_ID, SECRET = "github-client", "github-secret"


class GitHub(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.signed_in, self.codes, self.tokens = None, {}, {}

    def sign_in(self, number, login, **memberships):
        self.signed_in = {"id": number, "login": login, "memberships": memberships}


class _Handler(QuietHandler):
    def respond(self, body):
        path, query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        if path == "/login/oauth/authorize":
            self.server.codes[code := secrets.token_hex()] = query | {"user": self.server.signed_in}
            back = urlencode({"code": code, "state": query["state"]})
            self.answer(302, headers={"Location": f"{query['redirect_uri']}?{back}"})
        elif path == "/login/oauth/access_token":  # Its errors have status 200 too.
            answer = self.exchange(dict(parse_qsl(body.decode())))
            if self.headers["Accept"] == "application/json":
                self.as_json(200, answer)
            else:
                self.answer(200, urlencode(answer).encode(), {"Content-Type": "application/x-www-form-urlencoded"})
        else:
            self.as_json(*self.rest(path.removeprefix("/api/v3/")))

    def as_json(self, status, answer):
        self.answer(status, json.dumps(answer).encode(), {"Content-Type": "application/json"})

    def exchange(self, form):
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, SECRET):
            return {"error": "incorrect_client_credentials"}
        grant = self.server.codes.pop(form["code"], None)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        if grant is None or grant["code_challenge"] != challenge.decode().rstrip("="):
            return {"error": "bad_verification_code"}
        self.server.tokens[token := secrets.token_hex()] = grant
        return {"access_token": token, "scope": grant["scope"], "token_type": "bearer"}

    def rest(self, route):
        if route.startswith("orgs/"):
            return (200, {"login": "lab"}) if route == "orgs/lab" else (404, {"message": "Not Found"})
        if (grant := self.server.tokens.get(self.headers.get("Authorization", "").partition(" ")[2])) is None:
            return 401, {"message": "Bad credentials"}
        if route == "user":
            return 200, {"id": grant["user"]["id"], "login": grant["user"]["login"], "email": None, "name": None}
        if "read:org" not in grant["scope"]:
            return 403, {"message": "Forbidden"}
        state = grant["user"]["memberships"].get(route.removeprefix("user/memberships/orgs/"))
        return (200, {"state": state, "role": "member"}) if state else (404, {"message": "Not Found"})
