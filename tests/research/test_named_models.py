"""A model that the docs name must be one that a reader can use, as far as the pinned libraries know."""

import re
from pathlib import Path

import pytest
from pydantic_ai.models import known_model_names

from autolab.common.keys import KEY_VARIABLES
from autolab.research.llm import pricing
from autolab.research.llm.providers import Endpoint

ROOT = Path(__file__).parents[2]
DOCS = "\n".join(path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])
HOSTED = "|".join(provider for provider in KEY_VARIABLES if provider != "local")
MODEL = re.compile(rf"\b(?:{HOSTED}):[a-z][\w.:-]*\w")


def problem_with(model):
    provider, name = model.split(":", 1)
    endpoint = Endpoint(provider, name, key="")
    # The clouds' profiles carry no dates, so a model is judged by its maker's.
    original = re.search(r"(claude|gpt|gemini)-.*", name)
    maker = {"claude": "anthropic", "gpt": "openai", "gemini": "google"}[original[1]]
    if Endpoint(maker, re.sub(r"-v\d.*", "", original[0]), key="").profile.get("deprecation"):
        return "deprecated"
    if not any(known.partition(":")[2] == name for known in known_model_names()):
        return "unknown"
    return "" if pricing.cost_usd(endpoint, 1000, 1000) else "unpriced"


@pytest.mark.django_db
def test_every_model_in_the_docs_is_current_and_priced():
    named = set(MODEL.findall(DOCS))
    assert {model.split(":")[0] for model in named} == set(HOSTED.split("|"))
    assert {model: problem for model in named if (problem := problem_with(model))} == {}


def test_the_docs_name_no_model_in_a_form_that_escapes_the_check():
    assert re.findall(r"\b(?!claude-agent-acp|gemini-cli)(?:claude|gpt|gemini)-\S+", MODEL.sub("", DOCS)) == []


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("model", "problem"),
    [
        ("anthropic:claude-sonnet-4-5", "deprecated"),
        ("vertex:claude-sonnet-4-5", "deprecated"),
        ("openai:gpt-5", "deprecated"),
        ("anthropic:claude-sonnet-99", "unknown"),
        ("bedrock:gemini-3.8-flash", "unpriced"),
    ],
)
def test_the_check_catches_a_model_that_will_not_do(model, problem):
    assert problem_with(model) == problem
