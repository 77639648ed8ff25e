import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.common.addresses import tidy_url
from autolab.common.errors import Refused
from autolab.common.figures import figures
from autolab.common.files import MAX_FILE_BYTES, MAX_FILES, check_sizes, matches, matching

names = st.lists(st.text("abé .-", min_size=1, max_size=4).filter(lambda name: name.strip(".")), min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("*.py", "src/model.py", True),
        ("eval.py", "tools/eval.py", True),
        ("eval.py", "my_eval.py", False),
        ("./eval.py", "tools/eval.py", False),
        ("/eval.py", "eval.py", True),
        ("data/", "data/raw/x.csv", True),
        ("src/*.py", "src/deep/x.py", False),
        ("src/**/*.py", "src/x.py", True),
        ("src/**/*.py", "src/a/b/x.py", True),
        ("src/**", "other/src/x.py", False),
    ],
)
def test_globs_match_as_in_gitignore(glob, path, expected):
    assert matches(path, [glob]) == expected


@given(names, st.data())
def test_a_path_is_matched_by_itself_and_by_every_folder_above_it(parts, data):
    assert matches("/".join(parts), ["/".join(parts[: data.draw(st.integers(1, len(parts)))])])


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ({"a": 1, "w/model.pt": MAX_FILE_BYTES + 1}, r"w/model\.pt is 20\.1 MB, and the limit for one file is 20 MB"),
        ({f"shards/{n}": MAX_FILE_BYTES for n in range(11)}, "220 MB of it in shards/. The limit is 200 MB"),
        ({f"images/{n}": 1 for n in range(MAX_FILES + 1)}, "20,001 in images/. The limit is 20,000"),
    ],
)
def test_too_much_is_refused_by_name_with_the_limit_and_the_way_round(sizes, words):
    with pytest.raises(Refused, match=rf"(?s){words}.*--exclude.*--data"):
        check_sizes(sizes)


@pytest.mark.parametrize("url", ["localhost:8470", "http://LOCALHOST:8470/", " http://127.0.0.1:8470 "])
def test_one_server_has_one_spelling(url):
    assert tidy_url(url) == "http://127.0.0.1:8470"


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://", "http://127.0.0.1:port", "http://me:pw@127.0.0.1"])
def test_what_is_no_address_is_refused(url):
    with pytest.raises(Refused, match="not a server address"):
        tidy_url(url)


def test_two_scores_get_enough_digits_to_differ():
    assert figures(3.41, 3.29) == ("3.41", "3.29")
    assert figures(3.280011, 3.280042) == ("3.28001", "3.28004")
    assert figures(1204551.0, 987412.0) == ("1,204,551", "987,412")


def test_matching_many_paths_at_once_agrees_with_matching_each():
    chance = random.Random(1)
    paths = {"/".join(chance.choices(["a", "ab", "b.a", "[a", "]", ".a"], k=chance.randint(1, 3))) for _ in range(60)}
    for _ in range(1000):
        glob = "".join(chance.choices(["a", "b", ".", "/", "*", "**", "?", "[", "]", "[!b]"], k=chance.randint(0, 5)))
        assert matching(paths, [glob]) == {path for path in paths if matches(path, [glob])}, glob
