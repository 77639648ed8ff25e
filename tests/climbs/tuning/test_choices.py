import ast
import json
import tomllib

import pytest
import tomlkit
import yaml
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.tuning.program import past_values, read_values, set_values
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.values import WORD
from autolab.common.errors import Refused

FORMATS = [
    ("a.py", "x = {!r}".format, lambda text: {"x": ast.literal_eval(text[4:])}),
    ("a.yaml", lambda x: yaml.safe_dump({"x": x}), yaml.safe_load),
    ("a.json", lambda x: json.dumps({"x": x}), json.loads),
    ("a.toml", lambda x: tomlkit.dumps({"x": x}), tomllib.loads),
]
LOOKALIKES = ["no", "On", "y", "null", "true", "1e3", "0x1f", "010", ".inf", "2024-01-02", "1_0", "None"]
values = (
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(LOOKALIKES) | st.from_regex(WORD, fullmatch=True)
)


@pytest.mark.parametrize(
    ("spec", "text", "old", "new"),
    [
        ("a.py:OPT=adam,sgd", "# 'adam'\nOPT = §  # é\n", "'adam'", "'sgd'"),
        ("a.py:OPT=adam,sgd", "OPT = os.environ.get('OPT', §)", '"adam"', '"sgd"'),
        ("a.py:--opt=adam,sgd", "p.add_argument('--opt', default=§, choices=['adam', 'sgd'])", "'adam'", "'sgd'"),
        ("a.py:Config.amp=true,false", "class Config:\n    amp: bool = §", "True", "False"),
        ("a.py:Tree.max_features=null,sqrt", "m = Tree(max_features=§)", "None", '"sqrt"'),
        ("a.py:AMP='true','false'", "AMP = os.getenv('AMP', §)", "'true'", "'false'"),
        ("a.py:P=0.5,1", "P = §", "0.5", "1.0"),
        ("a.yaml:optim.name=adam,sgd", "optim:\r\n  name: §  # adam\r\n", "adam", "sgd"),
        ("a.yaml:name=adam,sgd", "name: &name §\nother: *name", "'adam'", "'sgd'"),
        ("a.yaml:name=adam,off", "name: §", "adam", '"off"'),
        ("a.yaml:amp=true,false", "amp: §", "yes", "false"),
        ("a.yaml:amp=true,false", "{amp: §, b: True}", "True", "False"),
        ("a.yaml:optim=adam,sgd", "defaults:\n- optim: §\n- _self_\noptim:\n  lr: 1", "adam", "sgd"),
        ("a.yaml:optim=adam,null", "defaults:\n- override /optim: §", "adam", "null"),
        ("a.json:b.0=adam,sgd", '{"adam"\n: "a, \\"adam\\",", "b": [§, true]}', '"adam"', '"sgd"'),
        ("a.json:b=null,true", '{"b":§}', "null", "true"),
        ("a.toml:t.x.b=adam,sgd", '["t"]\n"adam" = 1\n["t".x]\nb = § # "adam"\n', "'adam'", "'sgd'"),
        ("a.toml:t.1.b=true,false", '[["t"]]\nb = true\n[["t"]]\nb = §', "true", "false"),
        ("a.sh:--opt=adam,sgd", "python train.py --opt '§' --x adam\n", "adam", "sgd"),
        ("arg:--amp=true,false", "python train.py --amp § && python test.py --amp §", "True", "False"),
        ("arg:+optim=adam,null", "python train.py +optim=§", "adam", "null"),
        ("arg:--amp=true,false", "python train.py§ --lr 1", " --amp", ""),
        ("arg:--amp=false,true", "A=1 python train.py --lr 1§\n", "", " --amp"),
    ],
)
def test_only_the_chosen_value_changes_and_is_written_as_its_format_has_it(program, spec, text, old, new):
    choice = Range.parse(spec)
    before, after = (
        program({choice.file: text.replace("§", word)}) if choice.file else program({}, text.replace("§", word))
        for word in (old, new)
    )
    assert [read_values(each, [choice])[choice.key] for each in (before, after)] == list(choice.options)
    files, command = set_values(before, {choice.key: choice.options[1]})
    assert (files, command) == ({path: after.read(path) for path in after.paths}, after.run_command)


def test_several_bare_flags_are_switched_at_once(program):
    values = {"arg:--a": False, "arg:--b": True, "arg:--c": True, "arg:--lr": 2}
    assert set_values(program({}, "run --lr 1 --a"), values)[1].split() == ["run", "--lr", "2", "--c", "--b"]


@given(st.sampled_from(FORMATS), values, values)
def test_each_formats_own_parser_reads_the_option_that_was_set_in_its_type(program, format_, old, new):
    path, dump, load = format_
    if path == "a.toml" and None in (old, new):
        return
    text = dump(old)
    files, _ = set_values(program({path: text}), {f"{path}:x": new})
    found = load(files.get(path, text.encode()).decode())["x"]
    assert repr(found) == repr(new) or (path == "a.yaml" and not files)  # YAML's versions differ on a bare 1e3.


@pytest.mark.parametrize(
    ("spec", "text", "message"),
    [
        ("a.py:AMP=true,false", "AMP = os.getenv('AMP', 'true')", "which is text.*quotes"),
        ("a.py:AMP=true,false", "AMP = 1", "which is a number"),
        ("a.yaml:amp=on,off", "amp: on", "which is true or false"),
        ("a.py:OPT=adam,sgd", "OPT = 'Adam'", "spells differently"),
        ("a.yaml:norm=None,batch", "norm: None", "spells differently"),
        ("a.py:N=1,1.5", "N: int = 1", "declared an int"),
        ("a.py:OPT=Adam,SGD", "OPT = optim.Adam", "not a plain value but `optim.Adam`"),
        ("a.py:--amp=true,false", "p.add_argument('--amp', action='store_true')", "not a plain value"),
        ("a.yaml:opt=adam,sgd", "opt: ${other}", "not a plain value"),
        ("a.yaml:opt=adam,sgd", "opt: !ref adam", "not a plain value"),
        ("a.toml:opt=adam,null", "opt = 'adam'", "cannot be set to null"),
        ("a.py:LR=0.1,null", "LR = float('0.1')", "cannot be set to null"),
        ("a.py:N=3,null", "N = None\nif big:\n    N = 3", "cannot be set to null"),
        ("a.py:OPT=adam,sgd", "if a:\n    OPT = 'adam'\nelse:\n    OPT = 'sgd'", "more than once"),
        ("a.sh:--amp=true,false", "python train.py --amp", "single command"),
        ("arg:--amp=true,false", "python train.py --amp && python test.py", "single command"),
        ("arg:--amp=true,false", "python train.py | tee log", "single command"),
        ("arg:--amp=true,false", "bash -c 'python train.py'", "single command"),
        ("arg:--amp=true,false", "python train.py # fast", "single command"),
        ("arg:--opt=adam,sgd", "python train.py", "has no --opt"),
        ("arg:amp=true,false", "python train.py", "has no amp"),
    ],
)
def test_a_choice_that_would_be_misread_is_refused_before_any_trial(program, spec, text, message):
    choice = Range.parse(spec)
    with pytest.raises(Refused, match=message):
        read_values(program({choice.file: text}) if choice.file else program({}, text), [choice])


def test_text_that_would_need_escaping_is_never_written(program):
    with pytest.raises(Refused, match="plain word"):
        set_values(program({}, "run --opt adam"), {"arg:--opt": "sgd; echo"})


def test_an_earlier_revision_is_read_even_if_todays_range_would_refuse_it(program):
    assert past_values(program({"a.py": "CLIP = None"}), [Range.parse("a.py:CLIP=1..5")]) == {"a.py:CLIP": None}
