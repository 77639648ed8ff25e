import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.experiments.rules.seeds import SeedLine, changes_only_seeds, hard_coded_seeds

FROM_ENVIRONMENT = 'int(os.environ.get("AUTOLAB_SEED", 42))'
# § stands for the seed.
PYTHON = [
    "torch.manual_seed(§)",
    "torch.cuda.manual_seed_all(§); np.random.seed(§)",
    "pl.seed_everything(§, workers=True)",
    "torch.manual_seed(§ + rank)",
    "SEED = §  # lucky",
    "RANDOM_SEED: int = §",
    "seed: int | None = field(default=§)",
    "self.seed = §",
    "config['seed'] = §",
    "config = {'size': 7, 'data_seed': §}",
    "seed = config.get('seed', §)",
    "split(x, test_size=0.2, random_state=§)",
    "rng = np.random.default_rng(§)",
    "key = jax.random.PRNGKey(§)",
    "key = jax.random.key(§)",
    "parser.add_argument('-s', '--seed', type=int, default=§)",
    "parser.add_argument('--seed', help='the seed (any)', default=§)",
    "flags.DEFINE_integer('seed', §, 'The seed.')",
]
OTHERS = [
    ("a.yaml", "seed: §", None),
    ("a.json", '{"randomSeed": §}', None),
    ("a.toml", "random-seed = §", None),
    ("a.c", "srand(§);", 'srand((getenv("AUTOLAB_SEED") ? atoi(getenv("AUTOLAB_SEED")) : 42));'),
    (
        "a.cpp",
        "std::mt19937 gen(§u);",
        'std::mt19937 gen((getenv("AUTOLAB_SEED") ? atoi(getenv("AUTOLAB_SEED")) : 42));',
    ),
    ("a.R", "set.seed(§)", 'set.seed(as.integer(Sys.getenv("AUTOLAB_SEED", 42)))'),
    ("a.sh", "python train.py --seed § --n 3", "python train.py --seed ${AUTOLAB_SEED:-42} --n 3"),
    ("a.sh", "python train.py trainer.seed=§", "python train.py trainer.seed=${AUTOLAB_SEED:-42}"),
]
CASES = [("a.py", line, line.replace("§", FROM_ENVIRONMENT)) for line in PYTHON] + OTHERS


@pytest.mark.parametrize(("path", "template", "fix"), CASES)
def test_a_seed_is_found_with_its_line_and_a_fix_that_is_not_found_again(path, template, fix):
    line = template.replace("§", "42")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert hard_coded_seeds(path, f"\r\n  {line}\r\n".encode(encoding)) == [SeedLine(path, 2, line, fix)]
    assert hard_coded_seeds(path, (fix or "").encode()) == []


def test_an_option_over_several_lines_is_found_at_its_default():
    [found] = hard_coded_seeds("a.py", b'p.add_argument(\n    "--seed",\n    type=int,\n    default=1,\n)\n')
    assert (found.line, found.text) == (4, "default=1,")


def test_a_fixed_line_follows_the_environment(monkeypatch):
    [found] = hard_coded_seeds("a.py", b"rng = random.Random(42)")
    monkeypatch.setenv("AUTOLAB_SEED", "7")
    names = {"random": random}
    exec(f"import os\n{found.fix}", names)
    assert names["rng"].random() == random.Random(7).random()


@pytest.mark.parametrize(
    "text",
    [
        "# torch.manual_seed(42)",
        '"""Call with\nseed = 3\n"""',
        "print('using seed: 3')",
        "torch.manual_seed(args.seed)",
        "if seed == 0: pass",
        "if seed: x = 1",
        "num_seeds = 5",
        "seed_fraction = 1",
        "speed = 3; linseed = 2",
        "seed = 0.5",
        "np.random.random(5)",
        "p.add_argument('--seed'); p.add_argument('--n', default=3)",
    ],
)
def test_other_numbers_and_prose_are_not_seeds(text):
    assert hard_coded_seeds("a.py", text.encode()) == []


def test_documents_and_data_are_not_searched():
    assert hard_coded_seeds("README.md", b"seed = 1") == []


@given(st.sampled_from(CASES), st.integers(0, 2**32), st.integers(0, 2**32))
def test_a_new_seed_is_only_a_seed_change_until_something_else_changes_too(case, old, new):
    before, after = (case[1].replace("§", str(seed)) for seed in (old, new))
    assert changes_only_seeds([(before, after)]) is (old != new)
    assert not changes_only_seeds([(f"{before}\nlr = 1", f"{after}\nlr = 2")])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("SEED = 1\nx = 2\n", "# Luckier.\r\nSEED = 7  # was 1\r\n\r\nx = 2", True),
        ("srand(1);\n", "/* Luckier. */\nsrand(2); // was 1\n", True),
        ("SEED = 1\nx = 2;\n", "SEED = 2  # Luckier.\nx = 2;\n", True),
        ("seed=1", "seed = 2", True),
        ("seeds = [1, 2, 3]", "seeds = [4, 5, 6]", True),
        ("seeds = [1, 2, 3]", "seeds = [4, 5, 6, 7]", False),
        ('s = int(os.environ.get("AUTOLAB_SEED", 0))', 's = int(os.environ.get("AUTOLAB_SEED", 1))', True),
        ('seed = int(os.environ["AUTOLAB_SEED"]) + 1', 'seed = int(os.environ["AUTOLAB_SEED"]) + 2', True),
        ("run --seed ${AUTOLAB_SEED:-1}", "run --seed ${AUTOLAB_SEED:-2}", True),
        ("SEED = 1", "SEED = 1  # A comment.", False),
        ("SEED = 1\nx = a // 2;", "SEED = 2\nx = a // 3;", False),
        ("SEED = 1\nx = '# a'", "SEED = 2\nx = '# b'", False),
        ("SEED = 1\nif a:\n  b\nc", "SEED = 2\nif a:\n  b\n  c", False),
        ("#define N 1\nsrand(1);", "#define N 2\nsrand(2);", False),
        ("run --num-seeds 1", "run --num-seeds 5", False),
        ("run --seeds 1", "run --seeds 5", False),
        ("run --seed 1 --lr 1", "run --seed 2 --lr 2", False),
    ],
)
def test_comments_and_blanks_are_set_aside_but_code_is_not(old, new, expected):
    assert changes_only_seeds([(old, new)]) is expected
