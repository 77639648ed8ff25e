import contextlib
import hashlib
import io
import random
import struct
import zlib
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autolab.climbs.git import bundles, packs
from autolab.climbs.git.repository import Repository
from autolab.common import files
from autolab.common.errors import Refused
from autolab.common.git import EMPTY_TREE, FILE, Entry, Git
from autolab.common.protocol import UPLOAD_REF

KINDS = {"commit": 1, "tree": 2, "blob": 3, "delta": 7}


class Bundle:
    """Written by hand, since git refuses to make most of these."""

    def __init__(self):
        self.objects = {}

    def add(self, kind, content, stated=None, base=b""):
        name = hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(content), content)).digest()
        size = len(content) if stated is None else stated
        header = bytes([KINDS[kind] << 4 | size & 15 | (128 if size > 15 else 0)]) + (number(size >> 4) * (size > 15))
        self.objects[name] = header + base + zlib.compress(content)
        return name

    def tree(self, *entries):
        return self.add("tree", b"".join(b"%s %s\0%s" % (mode, name.encode(), sha) for mode, name, sha in entries))

    def file(self, name="a.py", content=b"x"):
        return b"100644", name, self.add("blob", content)

    def folder(self, name, *entries):
        return b"40000", name, self.tree(*entries)

    def pack(self):
        pack = struct.pack(">4sII", b"PACK", 2, len(self.objects)) + b"".join(self.objects.values())
        return pack + hashlib.sha1(pack).digest()

    def of(self, *entries, refs=(UPLOAD_REF,)):
        signatures = "author A <a@b> 1 +0000\ncommitter A <a@b> 1 +0000\n"
        commit = self.add("commit", f"tree {self.tree(*entries).hex()}\n{signatures}\nUpload\n".encode())
        return "".join(["# v2 git bundle\n", *(f"{commit.hex()} {ref}\n" for ref in refs), "\n"]).encode() + self.pack()


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


def nested(bundle, depth, names=("d",)):
    entries = [bundle.file()]
    for _ in range(depth):
        entries = [bundle.folder(name, *entries) for name in names]
    return bundle.of(*entries)


def repeating(bundle, times):
    """A few bytes that copy a 64 KB blob over and over."""
    base = bundle.add("blob", bytes(2**16))
    bundle.add("delta", number(2**16) + number(times * 2**16) + b"\x80" * times, base=base)
    return bundle.of(bundle.file())


def link_and_folder(bundle):
    return bundle.of((b"120000", "out", bundle.add("blob", b"..")), bundle.folder("out", bundle.file()))


def misstated(bundle, stated):
    bundle.add("blob", bytes(10**6), stated=stated)
    return bundle.of(bundle.file())


BAD = {
    "a billion files": (lambda b: nested(b, 9, "0123456789"), "far too many files"),
    "thousands of folders deep": (lambda b: nested(b, 3000), "deep|too many|not a whole"),
    "a little too deep": (lambda b: nested(b, 65), "more than 64 folders deep"),
    "too wide": (lambda b: b.of(*(b.file(f"{n:05}") for n in range(20_001))), "20,001 files"),
    "a long name": (lambda b: b.of(b.file("n" * 256)), "too long"),
    "a delta of gigabytes": (lambda b: repeating(b, 60_000), "unpacks to more than the limit of 250 MB"),
    "a blob of terabytes": (lambda b: misstated(b, 2**42), "unpacks to more"),
    "a blob larger than it says": (lambda b: misstated(b, 5), "not a whole git bundle"),
    "one large blob many times": (
        lambda b: b.of(*(b.file(c, bytes(10**7)) for c in "ABCDEFGHIJKLMNOPQRSTUVWXYZ")),
        "come to",
    ),
    "a link and a folder of one name": (link_and_folder, "'out', which is not a plain file"),
    "a slash in a name": (lambda b: b.of(b.file("etc/passwd")), "not a plain file"),
    "a way up": (lambda b: b.of(b.folder("..", b.file())), "not a plain file"),
    "git's folder by its short name": (lambda b: b.of(b.folder("git~1", b.file("config"))), "could not check out"),
    "names out of order": (lambda b: b.of(b.file("b"), b.file("a")), "could not check out"),
    "an empty folder": (lambda b: b.of(b.file(), b.folder("d")), "could not check out"),
    "a mode with a leading zero": (lambda b: b.of((b"040000", "d", b.tree(b.file()))), "could not check out"),
    "a submodule": (lambda b: b.of((b"160000", "lib", bytes(range(20)))), "not a plain file"),
    "a missing blob": (lambda b: b.of((b"100644", "a.py", bytes(range(20)))), "not a whole git bundle"),
    "only main": (lambda b: b.of(b.file(), refs=["refs/heads/main"]), "not a whole git bundle"),
    "cut short": (lambda b: b.of(b.file())[:-30], "not a whole git bundle"),
}


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "climb.git")
    repository.create()
    repository.point_branch(repository.commit(repository.line("mktree"), None, "Start"))
    return repository


def files_of(repository):
    return {path: path.read_bytes() for path in repository.path.rglob("*") if path.is_file()}


@pytest.mark.parametrize("follows_a_good_one", [False, True])
@pytest.mark.parametrize(("make", "words"), BAD.values(), ids=BAD)
def test_a_bad_bundle_is_refused_and_leaves_nothing_behind(repository, tmp_path, make, words, follows_a_good_one):
    if follows_a_good_one:
        (tmp_path / "bundle").write_bytes((good := Bundle()).of(good.file("good.py")))
        repository.receive(tmp_path / "bundle")
    before = files_of(repository)
    (tmp_path / "bundle").write_bytes(make(Bundle()))
    with pytest.raises(Refused, match=words):
        repository.receive(tmp_path / "bundle")
    assert files_of(repository) == before


def test_checking_what_differs_gives_the_verdict_and_the_totals_of_checking_it_all(repository, tmp_path, monkeypatch):
    for module in (bundles, files):
        monkeypatch.setattr(module, "MAX_FILES", 7)
        monkeypatch.setattr(module, "MAX_TREE_BYTES", 30)
    chance, verdicts = random.Random(1), Counter()

    def entries(bundle, depth):
        for name in sorted(chance.sample(["a", "b", "c", "é"], chance.randint(1, 3))):
            name = chance.choice([name] * 40 + ["a", "git~1", ".autolab"])
            if depth and chance.random() < 0.4:
                yield bundle.folder(name, *entries(bundle, depth - 1))
            else:
                yield (
                    chance.choice([b"100644", b"100755", b"120000"]),
                    name,
                    bundle.add("blob", b"x" * chance.choice([1, 9])),
                )

    for number in range(40):
        (tmp_path / "bundle").write_bytes((bundle := Bundle()).of(*entries(bundle, 2)))
        with bundles._quarantine(repository) as quarantine:
            quarantine.run("bundle", "unbundle", str(tmp_path / "bundle"))
            tree = list(bundle.objects)[-1].hex() + "^{tree}"
            quick, whole = bundles._check_differences(quarantine, tree := quarantine.line("rev-parse", tree)), None
            with contextlib.suppress(Refused, ValueError):
                whole = bundles._check_tree(quarantine, tree)
        assert quick == (whole if verdicts[True] else None), number
        verdicts[bool(whole)] += 1
        if whole:
            repository.receive(tmp_path / "bundle")
    assert min(verdicts[True], verdicts[False]) > 5


def test_a_bundle_that_also_names_main_moves_no_ref(repository, tmp_path):
    before, bundle = repository.run("show-ref"), Bundle()
    (tmp_path / "bundle").write_bytes(bundle.of(bundle.file(), refs=["refs/heads/main", UPLOAD_REF, "refs/replace/x"]))
    assert repository.read_file(repository.receive(tmp_path / "bundle"), "a.py") == b"x"
    assert repository.run("show-ref") == before


def test_gits_own_bundles_are_taken_with_every_kind_of_delta(repository, tmp_path):
    text = "".join(f"line {n}\n" for n in range(3000)).encode()
    workspace, parent = Git(tmp_path / "workspace"), None
    workspace.create()
    for version in (b"1", b"2"):  # The second is thin: its deltas are against what the server already has.
        blobs = {f"deep/er/{n}.py": Entry(FILE, workspace.write_blob(text + version * n)) for n in (1, 2)}
        commit = workspace.commit(tree := workspace.tree_with(EMPTY_TREE, blobs), parent, "Upload")
        workspace.run("update-ref", UPLOAD_REF, commit)
        workspace.run("bundle", "create", str(tmp_path / "bundle"), UPLOAD_REF, *([f"^{parent}"] if parent else []))
        assert repository.receive(tmp_path / "bundle") == tree
        assert repository.read_file(tree, "deep/er/2.py") == text + version * 2
        parent = commit
    repository.run("fsck", "--full")


def test_a_lock_that_a_killed_git_left_does_not_hold_the_branch(repository):
    (repository.path / "refs/heads/main.lock").touch()
    repository.point_branch(commit := repository.commit(EMPTY_TREE, None, "Next"))
    assert repository.line("rev-parse", "main") == commit


@given(st.data())
def test_a_damaged_pack_is_weighed_or_refused_and_never_read_past_its_end(data):
    repeating(bundle := Bundle(), 3)
    pack = bytearray(bundle.pack())
    for _ in range(data.draw(st.integers(1, 4))):
        pack[data.draw(st.integers(0, len(pack) - 1))] = data.draw(st.integers(0, 255))
    cut = data.draw(st.integers(0, len(pack) - 21))
    with pytest.raises((Refused, ValueError)):
        packs.check_unpacked_size(io.BytesIO(pack[:8] + struct.pack(">I", len(bundle.objects)) + pack[12:cut]))
