"""Bedrock, Vertex AI and Azure, through their real SDKs, with made-up credentials and servers on loopback."""

import json
import os
import socket
import sys
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from autolab.climbs.models import ModelCall
from autolab.common.errors import Refused
from autolab.research.llm import clouds
from autolab.research.llm.providers import check_configuration
from tests.support.lab import ok
from tests.support.model import Raw, Say, call

BEDROCK, AZURE = "bedrock:global.anthropic.claude-sonnet-5-5", "azure:gpt-6.1-sol"
GEMINI, CLAUDE = "vertex:gemini-3.8-flash", "vertex:claude-sonnet-5-5"
EDIT, FINISH = call("edit_file", path="a.py", old="0.0", new="-2.0"), call("finish")
SIGN_IN_PREFIXES = ("ANTHROPIC_", "AWS_", "AZURE_", "GCE_", "GEMINI_", "GOOGLE_", "IDENTITY_", "IMDS_", "MSI_")
URL_VARIABLES = ("AWS_ENDPOINT_URL", "AZURE_OPENAI_ENDPOINT", "GOOGLE_VERTEX_BASE_URL")


@pytest.fixture(autouse=True)
def _only_loopback(model, monkeypatch, tmp_path):
    """No SDK may find this machine's own logins, or ask a metadata service for one."""
    for name in list(os.environ):
        if name.startswith(SIGN_IN_PREFIXES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    absent = str(tmp_path / "absent")
    for name, value in {
        **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG"), absent),
        **dict.fromkeys(URL_VARIABLES, model.url),
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "AZURE_POD_IDENTITY_AUTHORITY_HOST": model.url,  # In place of Azure's metadata address.
        "AWS_REGION": "eu-west-1",
        "ANTHROPIC_VERTEX_BASE_URL": f"{model.url}/v1",
        "GOOGLE_APPLICATION_CREDENTIALS": absent,
        "GOOGLE_CLOUD_PROJECT": "made-up",
        "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
    }.items():
        monkeypatch.setenv(name, value)
    elsewhere, look_up = [], socket.getaddrinfo

    def only_loopback(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            elsewhere.append(host)
            raise OSError(f"{host} is not loopback.")
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    clouds._google_credentials.cache_clear()
    clouds._azure_tokens.cache_clear()
    assert elsewhere == []


@pytest.fixture
def token_service():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.tokens_given += 1
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": "a-token", "expires_in": 3600, "expires_on": 2**32}).encode())

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.tokens_given, server.url = 0, f"http://127.0.0.1:{server.server_port}/token"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def signed_in(token_service, monkeypatch, tmp_path):
    pem = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    account = {"type": "service_account", "client_email": "lab@example.invalid", "project_id": "made-up"}
    account |= {"private_key": rsa.generate_private_key(65537, 2048).private_bytes(*pem).decode()}
    (tmp_path / "account.json").write_text(json.dumps(account | {"token_uri": token_service.url}))
    for name, value in {
        "AWS_ACCESS_KEY_ID": "MADEUP",
        "AWS_SECRET_ACCESS_KEY": "made-up",
        "GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "account.json"),
        "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
        "IDENTITY_ENDPOINT": token_service.url,
        "IDENTITY_HEADER": "made-up",
    }.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("name", "route", "authorization", "tokens"),
    [
        (BEDROCK, "/model/global.anthropic.claude-sonnet-5-5/converse-stream", "Credential=MADEUP/", 0),
        (GEMINI, "/projects/made-up/locations/global/publishers/google/models/gemini-3.8-flash:stream", "a-token", 1),
        (CLAUDE, "/projects/made-up/locations/global/publishers/anthropic/models/claude-sonnet-5-5:str", "a-token", 1),
        (AZURE, "/openai/v1/responses", "Bearer a-token", 1),
    ],
    ids=["bedrock", "vertex gemini", "vertex claude", "azure"],
)
def test_the_servers_sign_in_carries_a_conversation_and_its_cost(
    lab, model, coded, use, signed_in, token_service, name, route, authorization, tokens
):
    use(name)
    model.will("code", [call("read_file", path="a.py"), EDIT], [FINISH])
    assert coded().status == "ready"
    for sent in model.requests:
        assert route in sent.path
        assert authorization in sent.headers["authorization"]
        assert sent.is_streamed
        assert "claude" not in name or "cache" in json.dumps(sent.body["system"]).lower()
    assert "lines 1 to 1 of 1" in model.requests[1].text
    assert "32,000 tokens" in model.requests[0].text
    assert [(paid.input_tokens, paid.cost_usd > 0) for paid in ModelCall.objects.all()] == [(1000, True)] * 2
    assert token_service.tokens_given == tokens


@pytest.mark.parametrize(
    ("name", "variable", "header"),
    [
        (BEDROCK, "AWS_BEARER_TOKEN_BEDROCK", "authorization"),
        (GEMINI, "AUTOLAB_VERTEX_KEY", "x-goog-api-key"),
        (AZURE, "AZURE_OPENAI_API_KEY", "authorization"),
    ],
)
def test_a_stored_key_comes_before_the_servers(lab, model, coded, use, monkeypatch, name, variable, header):
    use(name)
    monkeypatch.setenv(variable, "servers-key")
    model.functions["code"] = [call("give_up", reason="No.")]
    coded()
    ok(lab.api.put(f"/api/v1/keys/{name.split(':')[0]}/", {"key": "owners-key"}))
    coded()
    assert [sent.headers[header].removeprefix("Bearer ") for sent in model.requests] == ["servers-key", "owners-key"]


@pytest.mark.parametrize("name", [BEDROCK, GEMINI, CLAUDE, AZURE])
def test_a_server_that_is_not_signed_in_asks_for_help_and_pays_nothing(lab, model, coded, use, name):
    use(name)
    assert (coded().status, model.requests, ModelCall.objects.get().cost_usd) == ("coding", [], 0)
    assert f"could not sign in for {name}" in lab.status()["reason"]


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        (BEDROCK, Raw(429, {"message": "Too many."}, {"x-amzn-ErrorType": "ThrottlingException"})),
        (BEDROCK, Raw(400, {"message": "Too many."}, {"x-amzn-ErrorType": "ServiceQuotaExceededException"})),
        *((name, Raw(429, {"error": {"code": 429, "message": "Too many."}})) for name in (GEMINI, CLAUDE, AZURE)),
    ],
)
def test_throttling_parks_the_step_and_no_sdk_retries_by_itself(lab, model, coded, use, signed_in, name, reply):
    use(name)
    model.functions["code"] = reply
    assert (coded().status, len(model.requests), lab.climb.trouble) == ("coding", 1, "")
    assert "is unavailable: Too many." in lab.status()["reason"]


@pytest.mark.parametrize("name", [BEDROCK, GEMINI, CLAUDE, AZURE])
def test_a_cloud_that_cannot_be_reached_is_free_and_is_streamed_from_later(
    lab, model, coded, use, retry, signed_in, monkeypatch, name
):
    use(name)
    model.will("code", [EDIT, FINISH])
    with socket.socket() as deaf, monkeypatch.context() as outage:
        deaf.bind(("127.0.0.1", 0))
        for variable in (*URL_VARIABLES, "ANTHROPIC_VERTEX_BASE_URL"):
            outage.setenv(variable, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert (coded().status, lab.climb.trouble, ModelCall.objects.get().cost_usd) == ("coding", "", 0)
    assert (retry().status, model.requests[0].is_streamed) == ("ready", True)


def test_bedrocks_guardrail_is_a_refusal(lab, model, coded, use, signed_in):
    use(BEDROCK)
    model.functions["code"] = Say([EDIT, FINISH], finish_reason="guardrail_intervened")
    assert "refused to answer: it gave no reason but guardrail_intervened" in coded().result


def test_a_prompt_that_azure_filters_is_a_refusal_and_free(lab, model, coded, use, signed_in):
    use(AZURE)
    results = {"violence": {"filtered": False, "severity": "safe"}, "jailbreak": {"filtered": True, "detected": True}}
    error = {"code": "content_filter", "message": "Filtered.", "content_filters": [{"content_filter_results": results}]}
    model.functions["code"] = Raw(400, {"error": error})
    assert "its filter stopped the request (jailbreak)" in coded().result
    assert ModelCall.objects.get().cost_usd == Decimal(0)


@pytest.mark.parametrize(("name", "module"), [(BEDROCK, "boto3"), (GEMINI, "google.auth"), (AZURE, "azure")])
def test_a_missing_extra_is_named_at_the_start_and_by_a_climb(lab, coded, use, monkeypatch, name, module):
    use(name)
    monkeypatch.setitem(sys.modules, module, None)
    advice = f"pip install '.[{name.split(':')[0]}]'"
    with pytest.raises(Refused) as refusal:
        check_configuration()
    assert advice in str(refusal.value)
    assert coded().status == "coding"
    assert advice in lab.status()["reason"]


@pytest.mark.parametrize(
    ("name", "variable"), [(BEDROCK, "AWS_REGION"), (GEMINI, "GOOGLE_CLOUD_PROJECT"), (AZURE, "AZURE_OPENAI_ENDPOINT")]
)
def test_a_cloud_that_the_server_was_not_pointed_at_is_refused(use, monkeypatch, name, variable):
    use(name)
    monkeypatch.delenv(variable)
    with pytest.raises(Refused, match=variable):
        check_configuration()
