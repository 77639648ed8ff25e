from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.tuning.ranges import Range
from autolab.common.errors import Refused


@pytest.mark.parametrize(
    ("spec", "parts"),
    [
        ("train.py:LR=1e-4..0.1:log", ("train.py:LR", "train.py", "LR", 1e-4, 0.1, True)),
        ("arg:--lr=0..1", ("arg:--lr", None, "--lr", 0, 1, False)),
        ("./my conf/é.yaml:a.b=-2..-.5", ("./my conf/é.yaml:a.b", "my conf/é.yaml", "a.b", -2, -0.5, False)),
        ("conf\\a.toml:n = 1_000 .. 2_000 :LOG", ("conf\\a.toml:n", "conf/a.toml", "n", 1000, 2000, True)),
    ],
)
def test_a_spec_gives_its_parts_and_itself_back(spec, parts):
    found = Range.parse(spec)
    assert (found.key, found.file, found.name, found.low, found.high, found.log) == parts
    assert str(found) == spec


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("", "not a range"),
        ("train.py:LR", "not a range"),
        ("train.py:L\nR=1..2", "not a range"),
        ("LR=0..1", "both a file and a name"),
        ("train.py:=0..1", "both a file and a name"),
        ("train.py:LR=0.1", "two dots"),
        ("train.py:LR=0.1-0.5", "two dots"),
        ("train.py:LR=0...5", "two dots"),
        ("train.py:LR=0,1..0,5", "not a number"),
        ("train.py:LR=nan..inf", "not a number"),
        ("train.py:LR=0..1e999", "not a number"),
        ("train.py:LR=2..1", "less than"),
        ("train.py:LR=1..1", "less than"),
        ("train.py:LR=0..1:log", "above zero"),
        ("train.py:LR=1..2:ln", "not a scale"),
        ("train.py:OPT=adam", "commas between options"),
        ("train.py:OPT=adam,", "not an option"),
        ("train.py:N=1,2,4:log", "not an option"),
        ("arg:--opt=adam,$(false)", "not an option"),
        ("arg:--opt=adam,--help", "not an option"),
        ("train.py:N=1,1.0", "the same"),
        ("train.py:N=1,true", "the same"),
        (f"train.py:N={','.join(map(str, range(21)))}", "at most 20"),
        ("../train.py:LR=1..2", "outside the climb"),
        ("/home/me/train.py:LR=1..2", "outside the climb"),
    ],
)
def test_a_bad_spec_is_refused_in_one_line_with_its_cause(spec, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        Range.parse(spec)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("bounds", "present", "is_whole"),
    [
        ("16..256", 32, True),
        ("1e3..1e5:log", 2000, True),
        ("0..4", 0, True),
        ("0..1", 0.1, False),
        ("0..1", 0, False),
        ("0..0.1", 0, False),
        ("1..10", 2.0, False),
        ("1.0..10.0", 2, False),
    ],
)
def test_a_range_is_whole_when_its_bounds_and_the_present_value_are(bounds, present, is_whole):
    assert Range.parse(f"a.py:X={bounds}").is_whole(present) is is_whole


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        ("a.py:X=sgd, adam", ("sgd", "adam")),
        ("a.py:X=True,false", (True, False)),
        ("a.py:X=64,1e-3,16", (0.001, 16, 64)),
        ("a.py:X=None,none,'null',\"5\",5", (None, "none", "null", "5", 5)),
        ("arg:x=None,null,false", ("None", "null", False)),
    ],
)
def test_a_choice_gives_its_options_with_their_types(spec, options):
    assert repr(Range.parse(spec).options) == repr(options)


@given(st.text("a:=.-1e_ /", max_size=8), st.text("01.e-:log", max_size=12))
def test_any_text_is_refused_or_is_a_range_that_parses_again(key, bounds):
    with suppress(Refused):
        found = Range.parse(f"a:{key}=0..{bounds}")
        assert found.low < found.high
        assert repr(Range.parse(str(found))) == repr(found)
