"""A serializer's errors as whole sentences, each of which names what was wrong and the one limit that it passed."""

import re
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ErrorDetail
from rest_framework.settings import api_settings

from autolab.common.figures import count

AnyField = serializers.Field[Any, Any, Any, Any]
_NOUNS = {
    "run": "run command",
    "prep": "prep command",
    "eval": "eval command",
    "screen": "short run's command",
    "final": "final test's command",
    "constraints": "text of the constraints",
    "gpus": "number of GPUs",
    "slots": "number of slots",
    "timeout_s": "time limit of a run",
    "prep_timeout_s": "time limit of prep",
    "repeats": "number of runs for one experiment",
    "min_gain": "smallest gain",
    "metric_regex": "pattern of the score",
    "max_cost_usd": "spending cap",
    "max_experiments": "limit on experiments",
    "max_hours": "limit on hours",
    "max_machines": "limit on machines",
    "max_reply_tokens": "reply limit",
    "input_usd": "price of input",
    "output_usd": "price of output",
    "cache_read_usd": "price of reading the cache",
    "cache_write_usd": "price of writing the cache",
    "lease_s": "time to keep the idea",
    "idle_minutes": "number of idle minutes",
    "before": "job to put it before",
    "after": "job to put it after",
    "notify": "address to notify",
    "require": "conditions",
    "tune": "settings to tune",
    "protect": "protected files",
    "edit": "editable files",
    "hide": "hidden files",
    "exclude": "excluded files",
    "data": "data paths",
    "cache": "cache paths",
    "keep": "outputs to keep",
    "hide_metric": "hidden metrics",
    "also_minimize": "metrics to minimize",
    "also_maximize": "metrics to maximize",
    "limit": "number to list",
    "username": "user name",
}
"""What people call the fields whose key is not that already."""
_KINDS: dict[type | tuple[type, ...], str] = {
    serializers.BooleanField: "true or false",
    serializers.IntegerField: "a whole number",
    (serializers.FloatField, serializers.DecimalField): "a number",
    serializers.DateTimeField: "a time such as 2030-01-31T12:00:00Z",
    serializers.URLField: "a web address",
    serializers.RegexField: "in the form that the API's schema gives",
    serializers.CharField: "text",
    (serializers.ListField, serializers.ListSerializer): "a list",
    (serializers.DictField, serializers.Serializer): "a JSON object",
}


@dataclass(frozen=True)
class _Input:
    """One part of a request, and the field that checked it."""

    field: AnyField
    value: Any
    subject: str = "The request"
    is_duration: bool = False

    def part(self, key: str | int) -> "_Input":
        if key == api_settings.NON_FIELD_ERRORS_KEY:
            return self
        is_there = key in self.value if isinstance(self.value, Mapping) else isinstance(self.value, list)
        value = self.value[key] if is_there else None
        if not isinstance(self.field, serializers.Serializer):
            return _Input(getattr(self.field, "child", self.field), value, f"An entry of {_lower(self.subject)}")
        name = str(key)
        noun = _NOUNS.get(name) or re.sub("_(s|usd)$", "", name).replace("_", " ")
        subject = (
            f"The list of {noun}" if isinstance(self.field.fields.get(name), serializers.ListField) else f"The {noun}"
        )
        return _Input(self.field.fields.get(name, self.field), value, subject, name.endswith("_s"))


def reworded(serializer: serializers.BaseSerializer[Any], data: Any) -> Any:
    """The serializer's errors, in the same shape."""
    return _reworded(serializer.errors, _Input(serializer, data))


def _reworded(errors: Any, given: _Input) -> Any:
    if isinstance(errors, dict):
        return {key: _reworded(inner, given.part(key)) for key, inner in errors.items()}
    if isinstance(errors, list):
        return [_reworded(each, given if isinstance(each, str) else given.part(at)) for at, each in enumerate(errors)]
    return ErrorDetail(_sentence(errors, given), errors.code)


def _sentence(error: ErrorDetail, given: _Input) -> str:
    code = str(error.code)
    # A validator of our own also has the code "invalid", and says itself what to do.
    stock_start = str(given.field.error_messages.get(code, "")).partition("{")[0]
    if (code != "invalid" or (stock_start and error.startswith(stock_start))) and (fault := _fault(code, given)):
        return f"{given.subject} {fault}."
    return f"{given.subject} cannot be used. {error}"


def _fault(code: str, given: _Input) -> str:
    field, limit = given.field, getattr(given.field, code, None)
    match code:
        case "required" | "null":
            return "is missing"
        case "blank" | "empty":
            return "is empty"
        case "max_length" if limit is not None:
            return f"has {_size(given)}, and the limit is {limit:,}"
        case "min_length" if limit is not None:
            return f"has {_size(given)}, and needs at least {limit:,}"
        case "max_value" | "min_value" if limit is not None:
            return f"must be at {'most' if code == 'max_value' else 'least'} {_amount(limit, given)}"
        case "invalid_choice":
            return f"must be one of: {', '.join(str(each) for each in getattr(field, 'choices', ()) if each != '')}"
        case "invalid" | "not_a_list" | "not_a_dict" | "max_string_length" | "overflow":
            return next((f"must be {kind}" for kinds, kind in _KINDS.items() if isinstance(field, kinds)), "")
    return ""


def _amount(limit: float, given: _Input) -> str:
    if not given.is_duration:
        return f"{limit:,}"
    if limit >= 2 * 86_400 and limit % 86_400 == 0:
        return count(int(limit // 86_400), "day")
    return count(int(limit // 3600), "hour") if limit and limit % 3600 == 0 else f"{limit:,} s"


def _size(given: _Input) -> str:
    if isinstance(given.field, serializers.CharField):
        text = str(given.value)
        return f"{len(text.strip() if given.field.trim_whitespace else text):,} characters"
    return f"{len(given.value) if isinstance(given.value, Sized) else 0:,} entries"


def _lower(subject: str) -> str:
    return subject[0].lower() + subject[1:]
