"""How a new value is written in place of the old one, in each format."""

from autolab.climbs.tuning.formats.yaml import reads_as_text
from autolab.climbs.tuning.numbers import Number, format_number, format_without_exponent
from autolab.climbs.tuning.settings import Kind, Setting
from autolab.climbs.tuning.values import Value, format_value


def spell(value: Value, setting: Setting, written: str, suffix: str) -> str:
    """`written` is the old value's text, whose quotes and capitals the new one follows."""
    if isinstance(value, str):
        return _text(value, setting, written, suffix)
    if value is not None and not isinstance(value, bool):
        return _number(value, setting)
    if suffix == ".py" or (value is not None and written in ("True", "False")):
        return repr(value)
    return format_value(value).upper() if written in ("TRUE", "FALSE") else format_value(value)


def _number(number: Number, setting: Setting) -> str:
    number = float(number) if isinstance(setting.value, float) else number
    return format_without_exponent(number) if setting.kind is Kind.FLAG and number < 0 else format_number(number)


def _text(word: str, setting: Setting, written: str, suffix: str) -> str:
    if setting.kind is Kind.FLAG:  # Any quotes lie outside the value's offsets.
        return word
    if written.endswith(("'", '"')):
        return f"{written[-1]}{word}{written[-1]}"
    return word if suffix in (".yaml", ".yml") and reads_as_text(word) else f'"{word}"'
