from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.tuning.program import read_values, set_values
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.warnings import MOST_FILES_SEARCHED, warnings_about
from autolab.common.errors import Refused

OPTION = "p.add_argument('-l', '--lr', default=0.1)\n"
FIELD = "class Config:\n    lr: float = 0.1\n"


def ranges(*keys):
    return [Range.parse(f"{key}=0.0..9.0") for key in keys]


def test_values_in_several_places_are_set_at_once_and_unchanged_ones_keep_their_spelling(program):
    before = program({"a.py": "A = 1\nB = 1e-3\nC = 3\n", "b.json": '{"d": 4}'}, "run --e 5")
    values = {"a.py:A": 100, "a.py:B": 0.001, "./a.py:C": 300, "b.json:d": 4, "arg:--e": 6}
    assert set_values(before, values) == ({"a.py": b"A = 100\nB = 1e-3\nC = 300\n"}, "run --e 6")


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("a.py:LEARNIG_RATE", "SIZE = 1\nLEARNING_RATE = 2", "a.py has no setting.*has: LEARNING_RATE, SIZE"),
        ("a.py:lr", "LR = 2", "has: LR"),
        ("a.py:LR", "", "no named values"),
        ("a.py:LR", "BASE = 1\nLR = BASE * 2", r"a.py line 2 is not a plain value but `BASE \* 2`.*has: BASE"),
        ("a.py:LR", "LR = BASE\ndef f():\n    LR = 1", "not a plain value"),
        ("a.py:LR", "LR = True", "not a plain number"),
        ("a.py:LR", "LR = '0.1'", "not a plain number"),
        ("a.py:lr", "p.add_argument('--lr', type=float)", "not a plain value"),
        ("a.py:lr", "class A:\n  lr = 1\nclass B:\n  lr = 2", r"more than once: A.lr = 1 \(line 2\), B.lr = 2"),
        ("a.py:LR", "if big:\n  LR = 1\nelse:\n  LR = 2", "more than once.*one place"),
        ("a.py:Dropout.p", "f(Dropout(p=0.1), Dropout(p=0.2))", "more than once"),
        ("a.py:N", "N: int = 3", "declared an int"),
        ("a.py:LR", "LR = (", "a.py could not be parsed.*line 1"),
        ("a.py:LR", "LR = 1\0", "could not be parsed"),
        ("a.yaml:b", "a: &x 1\nb: *x", "not a plain value.*has: a"),
        ("a.yaml:a", "a: '1'", "not a plain number"),
        ("a.yaml:a", "a: 010", "not a plain value"),
        ("a.yaml:a", "a: &a [*a]", "not a plain value"),
        ("a.yaml:a", "a: 1\n---\na: 2", "more than once"),
        ("a.yaml:a", "a: 1\n b: 2", "could not be parsed: line 2"),
        ("a.json:a", '{"a": null}', "not a plain number"),
        ("a.json:a", '{"a": 1', "could not be parsed"),
        ("a.toml:a", "a = inf", "not a plain value"),
        ("a.toml:a", "a = ", "could not be parsed"),
        ("a.txt:a", "a = 1", "cannot be tuned"),
        pytest.param("a.json:a", "[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("a.py:A", "A = 1\n" * 100_000, "over 500 kB", id="large"),
    ],
)
def test_what_cannot_be_tuned_is_refused_in_one_line(program, key, text, message):
    with pytest.raises(Refused, match=message) as refusal:
        read_values(program({key.partition(":")[0]: text}), ranges(key))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --lr-min 1", "no --lr. Add it with its present value.*has: --lr-min"),
        ("run --lr $LR", r"not a plain value but `\$LR`"),
        ("run --lr && 5", "not a plain number"),
        ("run --lr 1 && run --lr 2", "more than once"),
    ],
)
def test_a_flag_without_one_number_is_refused(program, command, message):
    with pytest.raises(Refused, match=message):
        read_values(program({}, command), ranges("arg:--lr"))


def test_a_missing_file_is_refused_with_the_nearest_paths(program):
    with pytest.raises(Refused, match=r"no file train.py.*src/train.py"):
        read_values(program({"src/train.py": "LR = 1"}), ranges("train.py:LR"))


def test_two_names_for_one_setting_are_refused(program):
    with pytest.raises(Refused, match="same setting"):
        read_values(program({"a.py": OPTION}), ranges("a.py:lr", "a.py:--lr"))


def test_nan_is_never_written(program):
    with pytest.raises(Refused, match="finite"):
        set_values(program({"a.py": "A = 1"}), {"a.py:A": float("nan")})


@given(st.sampled_from(["py", "yaml", "json", "toml", "sh"]), st.text("x=:1.e- \n\r\t\"'#[]{},&*\\é", max_size=12))
def test_any_file_is_refused_or_reads_back_what_was_set(program, suffix, noise):
    path = f"a.{suffix}"
    start, end = {"yaml": ("x: 1", ""), "json": ('{"x": 1', "}")}.get(suffix, ("x=1", ""))
    with suppress(Refused):
        files, _ = set_values(program({path: start + noise + end}), {f"{path}:x": 2.5})
        assert b"2.5" in files[path]


@pytest.mark.parametrize(
    ("key", "files", "command", "rival"),
    [
        ("train.py:LR", {"train.py": "LR = 0.1"}, "python train.py --lr=0.2", "the run command also sets --lr"),
        ("train.py:lr", {"train.py": OPTION}, "python train.py -l $RATE", "the run command also sets -l"),
        ("c.yaml:optim.lr", {"c.yaml": "optim: {lr: 1}"}, "run optim.lr=2", "tune arg:optim.lr instead"),
        ("train.py:lr", {"train.py": FIELD, "c/a.yaml": "lr: 2"}, "run --config=c/a.yaml", "c/a.yaml line 1"),
        ("train.py:lr", {"train.py": FIELD + "load('a.json')", "c/a.json": '{"lr": 2}'}, "run", "c/a.json"),
        ("train.py:lr", {"train.py": FIELD + "main(config_name='a')", "c/a.yaml": "lr: 2"}, "run", "c/a.yaml"),
        ("train.py:lr", {"train.py": "lr = 1", "big.py": "lr = 2"}, "python train.py big.py", "big.py line 1"),
        ("train.py:lr", {"train.py": OPTION, "go.sh": "python train.py --lr 2"}, "sh go.sh", "go.sh line 1"),
        ("hp.py:LR", {"hp.py": "LR = 1", "a/b.py": "hp.LR = 2"}, "python -m a.b", "a/b.py line 1"),
        ("train.py:LR", {"train.py": "LR = 1\nif fast:\n    LR = 2"}, "run", "train.py line 3"),
        ("train.py:LR", {"train.py": "LR = 1\nLR = pick()"}, "run", "train.py line 2"),
        ("train.py:LR", {"train.py": "LR = 1\ndef f():\n    global LR\n    LR = 2"}, "run", "train.py line 4"),
        ("train.py:lr", {"train.py": OPTION + "args.lr = 2"}, "run", "train.py line 2"),
        ("train.py:lr", {"train.py": OPTION + "p.set_defaults(lr=2)"}, "run", "train.py line 2"),
        ("train.py:Config.lr", {"train.py": FIELD + "c = Config(lr=2)"}, "run", "train.py line 3"),
        ("hp.py:lr", {"hp.py": FIELD, "train.py": "c = hp.Config(lr=2)"}, "python train.py", "train.py line 1"),
        ("arg:--lr", {"train.py": OPTION + "args.lr = 2"}, "python train.py --lr 1", "train.py line 2"),
    ],
)
def test_another_place_that_sets_a_tuned_name_is_warned_of(program, key, files, command, rival):
    [warning] = warnings_about(program(files, command), ranges(key))
    assert warning.startswith(f"{key} may have no effect")
    assert rival in warning


@pytest.mark.parametrize(
    ("key", "files", "command"),
    [
        ("train.py:LR", {"train.py": "LR = 1\nLR = LR * gpus\nAdam(lr=LR)"}, "python train.py --lr-min 2"),
        ("train.py:LR", {"train.py": "LR = 1\np.add_argument('--lr', default=LR)"}, "python train.py"),
        ("train.py:lr", {"train.py": OPTION + "lr = args.lr", "unused.yaml": "lr: 2"}, "python train.py"),
        ("c.yaml:encoder.p", {"c.yaml": "encoder: {p: 1}\ndecoder: {p: 2}"}, "run c.yaml decoder.p=3"),
        ("c.yaml:lr", {"c.yaml": "lr: 1", "train.py": OPTION + FIELD}, "python train.py c.yaml"),
        ("b.yaml:lr", {"a.yaml": "lr: 1", "b.yaml": "lr: 2"}, "run -c a.yaml -c b.yaml"),
        ("arg:--lr", {"train.py": OPTION, "c.yaml": "lr: 2"}, "python train.py c.yaml --lr 1"),
        ("hp.py:LR", {"hp.py": "LR = 1", "train.py": "import hp ("}, "python train.py"),
    ],
)
def test_what_passes_a_value_on_or_gives_way_to_it_is_not_warned_of(program, key, files, command):
    assert warnings_about(program(files, command), ranges(key)) == []


TWO_CONFIGS = {"conf/small.yaml": "lr: 1", "conf/big.yaml": "lr: 1"}
CONFIG_OPTION = {"train.py": "p.add_argument('--config', default='conf/big.yaml')"}


@pytest.mark.parametrize(
    ("key", "files", "command"),
    [
        ("conf/big.yaml:lr", TWO_CONFIGS | {"train.py": ""}, "python train.py conf/small.yaml"),
        ("conf/big.yaml:lr", TWO_CONFIGS | CONFIG_OPTION, "python train.py --config conf/small.yaml"),
        ("train_old.py:LR", {"train.py": "import net", "net.py": "", "train_old.py": "LR = 1"}, "python train.py"),
    ],
)
def test_a_file_that_the_run_never_uses_is_warned_of(program, key, files, command):
    [warning] = warnings_about(program(files, command), ranges(key))
    assert warning.startswith(f"{key} may have no effect: neither the run command nor")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (CONFIG_OPTION, "python train.py"),
        ({"train.py": ""}, "python train.py --size big"),
        ({"train.py": "", "conf/small.yaml": "_base_: big.yaml"}, "python train.py conf/small.yaml"),
        ({"train.py": "import lib", "lib/__init__.py": "from . import a", "lib/a.py": "'big'"}, "python train.py"),
        ({"go.sh": "Rscript fit.R", "fit.R": "read_yaml('conf/big.yaml')"}, "sh go.sh"),
        ({"train.py": ""}, "make train"),
        ({f"m{n}.py": f"import m{n + 1}" for n in range(50)}, "python m0.py"),
    ],
)
def test_a_file_that_the_run_may_use_is_not_warned_of(program, files, command):
    assert warnings_about(program(TWO_CONFIGS | files, command), ranges("conf/big.yaml:lr")) == []


def test_a_file_that_only_another_option_selects_is_not_warned_of(program):
    tuned = [*ranges("conf/big.yaml:lr"), Range.parse("arg:--size=small,big")]
    assert warnings_about(program(TWO_CONFIGS | {"train.py": ""}, "python train.py --size small"), tuned) == []


def test_few_files_are_read_and_each_only_once(program):
    configs = {f"c{index}/config.yaml": "x: 1" for index in range(50)}
    large = program({"train.py": "A = 1\nB = 2\nload('config.yaml')", **configs})
    reads = []
    counted = replace(large, read=lambda path: reads.append(path) or large.read(path))
    read_values(counted, ranges("train.py:A", "train.py:B"))
    assert reads == ["train.py"]
    reads.clear()
    warnings_about(counted, ranges("train.py:A", "train.py:B"))
    assert len(reads) == len(set(reads)) == MOST_FILES_SEARCHED
