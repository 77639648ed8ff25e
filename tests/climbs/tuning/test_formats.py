import ast
import codecs
import json
import shlex
import tomllib

import pytest
import tomlkit
import yaml
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.tuning.program import read_values, set_values
from autolab.climbs.tuning.ranges import Range

# In each text, § stands where the named number is written. Every other 0.5 is a decoy.
PYTHON = [
    ("LR", "# LR = 0.5\nLR = §  # was 0.5\nOTHER_LR = 0.5\nprint('LR = 0.5')\n"),
    ("LR", "LR: float = §"),
    ("LR", "name = 'é😀'; LR = (§)\n"),
    ("LR", "x = 1\n\x0c\ns = '\u2028'\nLR = \\\n\t§\n"),
    ("LR", "WD, LR = 0.5, §\n"),
    ("LR", "BASE = LR = §\n"),
    ("LR", "LR = None\nLR = §\n"),
    ("LR", "LR = §\ndef f():\n    LR = 0.5\n"),
    ("LR", "LR = float(os.environ.get('LR', §))\n"),
    ("LR", "LR = float(os.getenv('LR', '§'))\n"),
    ("lr", "def main():\n    lr = §\n    Adam(lr=lr)\n"),
    ("main.lr", "def main():\n    lr = §\n    Adam(lr=0.5)\n"),
    ("main.lr", "def main():\n    lr = §\ndef other():\n    lr = 0.5\n"),
    ("lr", "if __name__ == '__main__':\n    lr = §\n"),
    ("train.lr", "def train(model, lr=§, *, wd=0.5): ...\n"),
    ("lr", "@dataclass\nclass Config:\n    wd: float = 0.5\n    lr: float = §\n"),
    ("Config.lr", "class Config:\n    lr: float = field(default=§, metadata={'min': 0.5})\n"),
    ("Config.lr", "class Config(BaseModel):\n    lr: float = Field(§, gt=0.5)\n"),
    ("Config.lr", "class Config:\n    def __init__(self):\n        self.lr = §\n"),
    ("optim.lr", "class C:\n    optim: dict = field(default_factory=lambda: {'lr': §})\n"),
    ("CONFIG.optim.lr", "CONFIG = {'optim': {'lr': §}, 'lr': 0.5, **rest}\n"),
    ("cfg.optim.lr", "cfg = dict(optim=dict(lr=§))\n"),
    ("cfg.optim.lr", "cfg.optim['lr'] = §\n"),
    ("get_config.lr", "def get_config():\n    return {'lr': §}\n"),
    ("BETAS.1", "BETAS = (0.5, §)\n"),
    ("AdamW.lr", "opt = torch.optim.AdamW(net.parameters(), lr=§)\nSGD(lr=0.5)\n"),
    ("opt.lr", "def main():\n    opt = AdamW(lr=§)\n"),
    ("Dropout.p", "net = Sequential(Linear(), Dropout(p=§)).to(device)\n"),
    ("--base-lr", "p.add_argument('-l', '--base-lr', type=float, default=§, help='0.5')\n"),
    ("base_lr", "def parse():\n    p.add_argument('--base-lr', default=§)\nbase_lr = args.base_lr\n"),
    ("rate", "p.add_argument('--lr', dest='rate', type=float, default='§')\n"),
    ("lr", "@click.command()\n@click.option('--lr', default=§)\ndef main(lr): ...\n"),
    ("lr", "flags.DEFINE_float('lr', §, 'The rate.')\n"),
]
YAML = [
    ("optim.lr", "# é\noptim:\n  lr: §   # 0.5\nlr: 0.5\n"),
    ("lr", "---\noptim: {wd: 0.5, 'lr': §}\nnote: |\n  lr: 0.5\n...\n"),
    ("base.lr", "base: &base\n  lr: &rate !!float §\nother:\n  <<: *base\n  min: *rate\n"),
    ("layers.1.p", "layers:\n- p: 0.5\n- p: §\n"),
    ("lr", "net: !new:models.Net\n  size: ${size}\nlr:\t§\t# tabs\n"),
]
JSON = [
    ("optim.lr", '{"note": "é \\"lr\\": 0.5,", "lr": 0.5,\n\t"optim": {"on": true, "lr":§}}'),
    ("betas.1", '{"betas": [0.5, §\n], "top": NaN}'),
    ("lr", '{\n  // "lr": 0.5,\n  "url": "a://b", /* 0.5 */ "lr": §, // last\n}\n'),
]
TOML = [
    ("optim.lr", "lr = 0.5\n[optim] # é\nlr   = § # 0.5\nday = 2024-01-02\nat = 07:32:00\nmask = 0xff\n"),
    ("a.b.lr", 'note = """\nlr = 0.5\n"""\nraw = \'x = 0.5, \'\na.b = {wd = 0.5, lr = §}\n'),
    ("stage.1.lr", "[[stage]]\nlr = 0.5\n[other.2]\n3 = 0.5\n[[stage]]\nlr = §"),
]
SHELL = [("--lr", "#!/bin/sh\n# --lr 0.5\npython train.py \\\n  --lr \\\n  § --wd 0.5\n")]
FILES = [
    (path, name, text)
    for path, cases in {"a.py": PYTHON, "a.yml": YAML, "a.json": JSON, "a.toml": TOML, "a.sh": SHELL}.items()
    for name, text in cases
]
COMMANDS = [
    ("--lr", "python train.py --lr § --lr-min 0.5"),
    ("--lr", "python  train.py --min--lr=0.5 --lr=§>log"),
    ("--lr", "python train.py --lr '§' --note 'was --lr 0.5' # --lr 0.5"),
    ("--lr", 'cd src && python train.py "--lr=§";echo done'),
    ("--lr", "bash -lc 'python train.py --lr \"§\" | tee log'"),
    ("--lr", "python train.py --lr § && python eval.py --lr §"),
    ("lr", "python train.py --lr §"),
    ("optim.lr", "python train.py +optim.lr=§ lr=0.5"),
    ("LR", "LR=§ python train.py"),
]
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "windows-1252": lambda text: text.replace("é", "“é”").encode("cp1252", "replace"),
    "utf-8": str.encode,
}
numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**12), 10**12)


def value_of(program, key):
    return read_values(program, [Range.parse(f"{key}=0..9")])[key]


@pytest.mark.parametrize(("path", "name", "text"), FILES)
def test_only_the_named_number_changes_however_the_file_was_saved(program, path, name, text):
    for save in SAVED_AS.values():
        before = program({path: save(text.replace("§", "0.5"))})
        assert value_of(before, f"{path}:{name}") == 0.5
        files, command = set_values(before, {f"{path}:{name}": -0.125})
        assert (files, command) == ({path: save(text.replace("§", "-0.125"))}, before.run_command)
        assert value_of(program(files), f"{path}:{name}") == -0.125


@pytest.mark.parametrize(("name", "command"), COMMANDS)
def test_only_the_named_flag_changes(program, name, command):
    before = program({}, command.replace("§", "0.5"))
    assert value_of(before, f"arg:{name}") == 0.5
    assert set_values(before, {f"arg:{name}": 0.125}) == ({}, command.replace("§", "0.125"))


def test_a_coding_comment_is_honoured(program):
    text = "# coding: shift_jis\nname = '表'; LR = {}\n"
    files, _ = set_values(program({"a.py": text.format(1).encode("shift_jis")}), {"a.py:LR": 22})
    assert files == {"a.py": text.format(22).encode("shift_jis")}


@given(
    st.sampled_from(
        [
            ("a.py", "x = {!r}".format, lambda text: {"x": ast.literal_eval(text[4:])}),
            ("a.yaml", lambda x: yaml.safe_dump({"x": x}), yaml.safe_load),
            ("a.json", lambda x: json.dumps({"x": x}), json.loads),
            ("a.toml", lambda x: tomlkit.dumps({"x": x}), tomllib.loads),
        ]
    ),
    numbers,
    numbers,
)
def test_each_formats_own_parser_reads_what_was_set_and_a_float_stays_a_float(program, format_, old, new):
    path, dump, load = format_
    files, _ = set_values(program({path: dump(old)}), {f"{path}:x": new})
    if new == old:
        assert files == {}
    else:
        found = load(files[path].decode())["x"]
        assert (found, isinstance(found, float)) == (new, isinstance(old, float) or isinstance(new, float))


@given(numbers)
def test_a_flags_value_is_one_word_that_argparse_cannot_take_for_a_flag(program, value):
    _, command = set_values(program({}, "run --x 7 --y 7"), {"arg:--x": value})
    _, _, word, *rest = shlex.split(command)
    assert (float(word), rest) == (value, ["--y", "7"])
    assert not (word.startswith("-") and "e" in word)


def test_a_yaml_exponent_without_a_point_is_read_as_a_number_and_written_as_a_float(program):
    before = program({"a.yaml": "lr: 1e-3\n"})
    assert value_of(before, "a.yaml:lr") == 0.001
    assert set_values(before, {"a.yaml:lr": 1e-5})[0] == {"a.yaml": b"lr: 1.0e-05\n"}


@pytest.mark.parametrize("text", ["x: float = 2", "p.add_argument('--x', type=float, default=2)"])
def test_a_whole_number_declared_a_float_is_read_as_one(program, text):
    assert repr(value_of(program({"a.py": text}), "a.py:x")) == "2.0"
