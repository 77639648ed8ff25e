"""Each claim about Hydra is checked against Hydra itself."""

import json
import random
import subprocess
import sys
from functools import reduce

import hydra
import pytest
from hydra.errors import HydraException
from omegaconf import OmegaConf

from autolab.climbs.tuning.hydra.composition import compose
from autolab.climbs.tuning.hydra.launches import Launch
from autolab.climbs.tuning.program import set_values
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.warnings import warnings_about

pytestmark = pytest.mark.filterwarnings("ignore:.*missing `_self_`")

SCRIPT = """import hydra
@hydra.main(version_base=None, config_path="../conf", config_name="train")
def main(cfg):
    print(cfg.optim.lr)
main()
"""
PROJECT = {
    "src/train.py": SCRIPT,
    "conf/train.yaml": "defaults:\n- base\n- _self_\n- optim: adam\n- model: small\n- experiment: null\nsteps: 1\n",
    "conf/other.yaml": "defaults:\n- optim: sgd\n",
    "conf/base.yaml": "steps: 2\nwarmup: 2\noptim:\n  lr: 9\n",
    "conf/optim/adam.yaml": "lr: 1\nbetas: [1, 2]\n",
    "conf/optim/sgd.yaml": "lr: 2\nmomentum: 1\n",
    "conf/model/small.yaml": "lr: 1\ndepth: 1\n",
    "conf/model/big.yaml": "defaults:\n- small\ndepth: 2\n",
    "conf/experiment/fast.yaml": (
        "# @package _global_\ndefaults:\n- override /optim: sgd\nmodel:\n  depth: 3\n  lr: ???\n"
    ),
}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode() if isinstance(text, str) else text)


def by_hydra(folder, files, overrides):
    write(folder, files)
    with hydra.initialize_config_dir(str(folder / "conf"), version_base=None):
        return OmegaConf.to_container(hydra.compose("train", overrides))


@pytest.mark.parametrize(
    ("spec", "arguments", "cause"),
    [
        ("conf/optim/adam.yaml:lr=3..4", "", None),
        ("conf/optim/adam.yaml:lr=3..4", "model.lr=5 steps=5", None),
        ("conf/optim/adam.yaml:lr=3..4", "++optim.lr=5", "the run command also sets ++optim.lr"),
        ("conf/optim/adam.yaml:betas.0=3..4", "optim.betas=[5,6]", "the run command also sets optim.betas"),
        ("conf/optim/adam.yaml:lr=3..4", "optim=sgd", "never loads conf/optim/adam.yaml"),
        ("conf/optim/adam.yaml:lr=3..4", "experiment=fast", "or tune conf/optim/sgd.yaml instead"),
        ("conf/optim/adam.yaml:lr=3..4", "experiment=fast optim=adam", None),
        ("conf/optim/adam.yaml:lr=3..4", "~optim", "never loads"),
        ("conf/optim/sgd.yaml:lr=3..4", "", "never loads conf/optim/sgd.yaml"),
        ("conf/optim/sgd.yaml:lr=3..4", "+optim@second=sgd optim.lr=5", None),
        ("conf/other.yaml:optim=adam,sgd", "", "never loads conf/other.yaml"),
        ("conf/base.yaml:warmup=3..4", "", None),
        ("conf/base.yaml:steps=3..4", "", "conf/train.yaml line 7 also sets steps"),
        ("conf/base.yaml:optim.lr=3..4", "", "tune conf/optim/adam.yaml:lr instead"),
        ("conf/model/small.yaml:lr=3..4", "model=big experiment=fast", None),
        ("conf/model/small.yaml:depth=3..4", "model=big", "conf/model/big.yaml line 3"),
        ("conf/model/big.yaml:depth=3..4", "model=big experiment=fast", "conf/experiment/fast.yaml line 5"),
        ("conf/train.yaml:optim=adam,sgd", "", None),
        ("conf/train.yaml:optim=adam,sgd", "optim=sgd", "tune arg:optim instead"),
        ("conf/train.yaml:optim=adam,sgd", "experiment=fast", "tune conf/experiment/fast.yaml:optim instead"),
        ("conf/train.yaml:experiment=null,fast", "", None),
        ("conf/experiment/fast.yaml:optim=adam,sgd", "experiment=fast", None),
        ("arg:optim=adam,sgd", "experiment=fast optim=adam", None),
        ("arg:optim.lr=3..4", "optim.lr=1", None),
    ],
)
def test_there_is_a_warning_exactly_when_hydra_ignores_the_tuned_value(program, tmp_path, spec, arguments, cause):
    tuned, before = Range.parse(spec), program(PROJECT, f"python src/train.py {arguments}")
    edits = [set_values(before, {tuned.key: value}) for value in tuned.options or (tuned.low, tuned.high)]
    one, other = (by_hydra(tmp_path, PROJECT | files, command.split()[2:]) for files, command in edits)
    warnings = warnings_about(before, [tuned])
    assert len(warnings) == (one == other) == (cause is not None)
    assert all(cause in warning for warning in warnings)


@pytest.mark.parametrize(
    ("command", "lr"),
    [
        ("cd src && python train.py -cn other", 2),
        ("python src/train.py --config-path=../conf --config-name=train.yaml +seed=$AUTOLAB_SEED", 1),
        ("sh go.sh", 2),
    ],
)
def test_the_launch_is_read_as_hydra_reads_it(program, tmp_path, command, lr):
    files = PROJECT | {"go.sh": "python src/train.py \\\n  optim=sgd\n"}
    write(tmp_path, files)
    environment = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin"}
    assert subprocess.check_output(command, shell=True, cwd=tmp_path, env=environment, text=True) == f"{lr}\n"
    [warning] = warnings_about(
        program(files, command), [Range.parse(f"conf/optim/{o}.yaml:lr=1..2") for o in ("adam", "sgd")]
    )
    assert f"never loads conf/optim/{'sgd' if lr == 1 else 'adam'}.yaml" in warning


def test_a_file_that_a_tuned_choice_selects_is_not_warned_of_but_an_option_with_no_file_is(program):
    tuned = [Range.parse("conf/optim/sgd.yaml:momentum=0..1"), Range.parse("arg:optim=adam,sgd,lion")]
    [warning] = warnings_about(program(PROJECT, "python src/train.py optim=adam"), tuned)
    assert warning.startswith("arg:optim would select conf/optim/lion.yaml, which is not there")


def test_a_default_in_the_code_is_overridden_by_a_config_that_a_group_selects(program):
    files = PROJECT | {"src/train.py": SCRIPT + "class Net:\n    depth: int = 1\n"}
    [warning] = warnings_about(program(files, "python src/train.py"), [Range.parse("src/train.py:depth=1..4")])
    assert "conf/model/small.yaml line 2 also sets depth" in warning


@pytest.mark.parametrize(
    ("changes", "arguments"),
    [
        ({}, "optim=$OPTIM"),
        ({}, '"$@"'),
        ({}, "--config-dir more"),
        ({"src/train.py": SCRIPT + "load('conf/optim/sgd.yaml')"}, ""),
        ({"src/train.py": SCRIPT.replace('"../conf"', "FOLDER")}, ""),
        ({"conf/base.yaml": "defaults:\n- base\n"}, ""),
        ({"conf/base.yaml": "defaults:\n- model@x: ${oc.env:SECRET}\n"}, ""),
        ({"conf/base.yaml": "defaults: [[1], {a: 1, b: 2}]"}, ""),
        ({"conf/base.yaml": "a: ["}, ""),
    ],
)
def test_nothing_is_claimed_about_hydra_where_the_files_do_not_tell(program, changes, arguments):
    before = program(PROJECT | changes, f"python src/train.py {arguments}")
    assert not any("Hydra" in text for text in warnings_about(before, [Range.parse("conf/optim/sgd.yaml:lr=1..2")]))


def random_project(rng):
    """Groups a, a/b, c and d, whose configs x and y each write their own name under their package."""

    def entry(group):
        package = rng.choice(["", "", "", "", "@p", "@_global_", "@_here_", "@_global_.q"])
        return {group + package: rng.choice(["x", "y", "x", "y", None, ["x", "y"]])}

    def config(name, defaults, overrides):
        defaults = rng.sample(defaults, rng.randint(0, len(defaults)))
        header = rng.choice(["", "", "# @package _global_\n", "\n# @package r.s\n", "# About.\n# @package t\n"])
        listed = [*defaults, *({f"override {group}": rng.choice("xy")} for group in overrides if rng.random() < 0.3)]
        return header + json.dumps({"defaults": listed, "last": name, name.replace("/", "_"): 1})

    nested = {"a": lambda: [entry("b"), "b/y@u"], "a/b": list, "c": lambda: [entry("/a/b"), "/base"], "d": list}
    files = {
        f"conf/{group}/{option}.yaml": config(f"{group}/{option}", ["_self_", *inner()], ["/a"] * (group == "c"))
        for group, inner in nested.items()
        for option in "xy"
    }
    primary = rng.sample(["_self_", "base", {"a": "x"}, entry("c"), {"optional d": rng.choice(["x", "z", "${a}"])}], 5)
    files |= {
        "conf/base.yaml": config("base", [], []),
        "conf/train.yaml": json.dumps({"defaults": primary, "last": ""}),
    }
    return files, rng.sample(["a=y", "a/b=y", "~a", "+d@v=y", "+c@w=[x,y]", "d=y"], rng.randint(0, 2))


def merged(configs, files):
    result = {}
    for config in configs:
        content = json.loads(files[config.path].rpartition("\n")[2])
        del content["defaults"]
        reduce(lambda node, key: node.setdefault(key, {}), filter(None, config.package.split(".")), result).update(
            content
        )
    return result


def test_random_projects_are_composed_as_hydra_composes_them(tmp_path):
    compared = 0
    for seed in range(40):
        files, overrides = random_project(random.Random(seed))
        try:
            expected = by_hydra(tmp_path, files, overrides)
        except HydraException:  # The run would fail, which needs no warning.
            continue
        composition = compose(Launch("", "conf", "train", tuple(overrides)), list(files), files.get)
        assert merged(composition.configs, files) == expected, seed
        compared += 1
    assert compared >= 15
