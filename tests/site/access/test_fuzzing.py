"""Requests that schemathesis makes from the OpenAPI schema. For a longer search, set FUZZ_EXAMPLES."""

import contextlib
import json
import os
import re
import shutil
import socket
import traceback
from urllib.parse import urljoin

import pytest
import requests
import schemathesis
from django.db import transaction
from drf_spectacular.generators import SchemaGenerator
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from autolab.climbs.core.locks import update
from tests.site.access import walk

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "4"))
SENT = ("method", "params", "json", "data", "headers")
LEFT_OUT = {"/api/v1/checkup/", "/api/v1/schema/"}  # They take next to nothing, and seconds to answer.


@pytest.fixture
def no_network(monkeypatch):
    """Some fields are addresses, and those made up here must never be looked up."""

    def refuse(*_, **__):
        raise socket.gaierror("there is no network in this test")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


def on_the_wire(case, names):
    """Most made-up names would end at a 404, so those of real rows take their place."""
    made = case.as_transport_kwargs(base_url="http://localhost")
    path = re.sub(r"{(\w+)}", lambda name: str(names[name[1]]), case.path) if names else made["url"]
    request = requests.Request(**{key: made.get(key) for key in SENT} | {"url": urljoin("http://localhost", path)})
    wire = request.prepare()
    return wire.method, wire.path_url, wire.body or b"", wire.headers.get("Content-Type", "")


def crashes_of(operation, mode, ask):
    crashes = {}

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode), st.sampled_from([True, True, True, False]))
    def search(case, with_real_names):
        try:
            with transaction.atomic():
                status = ask(case, with_real_names).status_code
                transaction.set_rollback(True)
            assert status < 500, status
        except Exception as error:
            cause = "".join(traceback.format_exception(error, limit=-3))
            crashes.setdefault(type(error), f"{operation.label} {case.query!r} {case.body!r:.500}\n{cause}")

    with contextlib.suppress(Unsatisfiable):
        search()
    return list(crashes.values())


@pytest.mark.parametrize("mode", GenerationMode)
def test_no_request_gets_a_500(lab, owner, mode, no_network, settings, tmp_path):
    names, node = walk.names_in(lab, owner), lab.machines[0]
    update(owner, is_staff=True, is_superuser=True)
    lab.post("checks/")
    of_the_node = names | {"run": node.claim()["run"]}
    shutil.copytree(settings.DATA_DIR, tmp_path / "saved")
    repository, reached, answers = lab.climb.repository.path, set(), {}

    def ask(case, with_real_names):
        client, real = (node.api, of_the_node) if case.path.startswith("/api/v1/node/") else (lab.api, names)
        if not repository.exists():  # No rollback brings files back.
            shutil.copytree(tmp_path / "saved", settings.DATA_DIR, dirs_exist_ok=True)
        request = on_the_wire(case, real if with_real_names else None)
        if request not in answers:  # Each is rolled back, so the same one again could show nothing new.
            answers[request] = client.generic(*request)
        response = answers[request]
        reached.update([case.operation.label] * (response.status_code not in (401, 403, 404)))
        return response

    schema = schemathesis.openapi.from_dict(json.loads(json.dumps(SchemaGenerator().get_schema(public=True))))
    schema.config.generation.update(with_security_parameters=False)
    operations = [found.ok() for found in schema.get_all_operations() if found.ok().path not in LEFT_OUT]
    if mode == GenerationMode.NEGATIVE:  # It would search for seconds to find that any path is a valid one.
        operations = [
            each for each in operations if each.query or "application/json" in each.get_request_payload_content_types()
        ]
    crashes = [crash for operation in operations for crash in crashes_of(operation, mode, ask)]
    assert not crashes, "\n".join(crashes)
    assert len(reached) > len(operations) / 2, "most requests were turned away before they reached a view"
