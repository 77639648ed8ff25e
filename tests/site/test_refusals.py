"""A refusal is a sentence that a person can act on, and names the one limit that was passed."""

import random
import re

import pytest
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

from autolab.cli.values import DOLLARS
from autolab.climbs.core.api.base import validated
from autolab.climbs.core.api.errors import first_message
from autolab.climbs.settings.api.serializers import SettingsSerializer
from autolab.common.dollars import parse_dollars
from autolab.common.errors import Refused
from autolab.site import urls  # noqa: F401 (It imports every serializer.)
from tests.support.lab import Lab, ok, refusal
from tests.support.pages import Visitor, said

STOCK_WORDS = re.compile(r"Ensure this|This (field|list)|[Aa] valid|valid choice|Expected a|Invalid|^\w+: ")


def test_say_names_its_limit_and_keeps_the_shape_of_errors(lab):
    sentence = "The text has 4,001 characters, and the limit is 4,000."
    response = lab.post("messages/", text="x" * 4001)
    assert (response.status_code, response.json()) == (400, {"detail": sentence, "fields": {"text": [sentence]}})


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"timeout_s": 0}, "The time limit of a run must be at least 1 s."),
        ({"timeout_s": 10**9}, "The time limit of a run must be at most 90 days."),
        ({"repeats": 51}, "The number of runs for one experiment must be at most 50."),
        ({"max_experiments": "many"}, "The limit on experiments must be a whole number."),
        ({"max_hours": "nan"}, "The limit on hours must be a number."),
        ({"max_cost_usd": "1,5"}, "The spending cap cannot be used. Give an amount in dollars, such as 5 or 12.50."),
        ({"direction": "up"}, "The direction must be one of: minimize, maximize."),
        ({"name": " "}, "The name is empty."),
        ({"hide": ["a"] * 101}, "The list of hidden files has 101 entries, and the limit is 100."),
        ({"hide": ["a", "b" * 501]}, "An entry of the list of hidden files has 501 characters, and the limit is 500."),
        ([], "The request must be a JSON object."),
    ],
)
def test_a_setting_is_refused_in_words(given, sentence):
    with pytest.raises(ValidationError) as refused:
        validated(SettingsSerializer, given, partial=True)
    assert first_message(refused.value.detail) == sentence


def test_a_secret_s_long_name_is_told_the_limit(lab):
    told = refusal(lab.api.put(f"{lab.route}secrets/{'A' * 101}/", {"value": "hunter22"}))
    assert told == "The secret's name has 101 characters, and the limit is 100."


def descendants(kind):
    return {each for child in kind.__subclasses__() for each in (child, *descendants(child))}


def test_no_field_of_any_serializer_is_refused_in_the_library_s_words(db):
    ours = [kind for kind in descendants(serializers.Serializer) if kind.__module__.startswith("autolab.")]
    values = [None, "", "x" * 30_000, "?", -1, 10**30, 0.5, [], [None], [{}], ["x" * 30_000], {"a": []}, True]
    seen, related = set(), (serializers.RelatedField, serializers.ManyRelatedField)  # Only replies have those.
    for kind in ours:
        names = [
            name for name, field in kind().fields.items() if "." not in field.source and not isinstance(field, related)
        ]
        for value in values:
            try:
                validated(kind, dict.fromkeys(names, value))
            except ValidationError as error:
                seen |= set(map(first_message, error.detail.values()))
            except Refused:
                continue
    assert len(seen) > 300
    assert [message[:200] for message in seen if STOCK_WORDS.search(message)] == []


def test_a_request_of_the_wrong_kind_is_told_the_right_one(lab):
    assert "takes only GET" in refusal(lab.api.put(f"{lab.route}status/"), 405)
    assert "no such route" in refusal(lab.api.get(f"{lab.route}nothing/"), 404)
    assert "as JSON" in refusal(lab.api.patch(lab.route, "a", content_type="text/plain"), 415)
    assert "not valid JSON: Expecting" in refusal(lab.api.patch(lab.route, "{", content_type="application/json"))


def test_a_misspelled_setting_is_named_and_a_reply_can_be_sent_back(lab):
    assert "There is no setting 'max_cost', so it was ignored." in ok(lab.change(max_cost=5))["warnings"]
    reply = {key: value for key, value in ok(lab.change(repeats=3)).items() if key != "hardware"}
    assert "ignored" not in str(ok(lab.change(**reply))["warnings"])


def test_an_amount_is_the_same_however_it_is_written():
    draw = random.Random(0)
    for cents in (draw.randrange(10 ** draw.randrange(1, 10)) for _ in range(200)):
        spellings = [
            form.format(cents / 100) for form in ("{}", "${:.2f}", " $ {:,.2f}", "{:,.2f} usd", "US${}", "{}$")
        ]
        assert {DOLLARS.convert(text, None, None) for text in spellings} == {cents / 100}
    for text in ("$", "1,5", "0,500", "1.000,50", "5 6", "$inf", "€5", "$$5"):
        with pytest.raises(ValueError, match=r"float|dollars"):
            parse_dollars(text)


def test_a_form_names_its_own_fields_and_takes_a_dollar_sign(owner):
    lab = Lab(owner)
    visitor = Visitor(owner, f"/climbs/{lab.project}/")
    said(visitor.fill("settings/limits/", "save", max_cost_usd="$5"))
    assert ok(lab.api.get(lab.route))["max_cost_usd"] == 5
    assert "The spending cap cannot be used." in said(visitor.fill("settings/limits/", "save", max_cost_usd="x"), 400)
    assert "“Protected files” none.py matches no" in said(
        visitor.fill("settings/evaluation/", "save", protect="none.py")
    )
    taken = visitor.fill("/climbs/new/", "create", name="Test climb", objective="Minimize loss.")
    assert ("Choose another “Name”" in said(taken, 400), taken.text.count('aria-invalid="true"')) == (True, 1)
    for path, typed in [
        ("", {"data": "/x"}),
        ("", {"cache": "~"}),
        ("ideas/", {"tune": "x"}),
        ("limits/", {"notify": "x"}),
    ]:
        refused = visitor.fill(f"settings/{path}", "save", **typed)
        assert (f"--{next(iter(typed))}" in said(refused, 400), 'aria-invalid="true"' in refused.text) == (False, True)
