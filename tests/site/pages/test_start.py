"""Starting a climb in the browser, empty or from an archive."""

import io
import tarfile
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from autolab.climbs.models import Climb
from autolab.climbs.settings import archives
from tests.support.pages import Visitor, said

FILES = {"train.py": b"print(1)\r\n", "données/a b.txt": b"\xff\0", ".gitignore": b"*.ckpt\n"}
LITTER = {"big.ckpt": b"x", ".env": b"KEY=1", ".git/config": b"x", "__pycache__/a.pyc": b"x", "._train.py": b"x"}


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, compression="gz", mode=0o644):
    """A text stands for a link to it."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.mode = mode
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return packed.getvalue()


def under(prefix, files):
    return {prefix + name: content for name, content in files.items()}


def create(owner, archive=None, **typed):
    fields = {"name": "Mine", "objective": "Minimize val_loss."} | typed
    fields["archive"] = None if archive is None else SimpleUploadedFile("code", archive)
    return Visitor(owner).fill("/climbs/new/", "create", **fields)


def files_of(climb):
    git = climb.repository
    return {path: git.read_blob(entry.blob) for path, entry in git.entries(climb.main.tree).items()}


def test_an_empty_climb_takes_its_goal_from_the_objective_and_its_switches_from_the_form(owner):
    said(create(owner, objective="Minimize seconds with verify==ok", internet=None, eval="./check"))
    climb = Climb.objects.get()
    assert (climb.metric, climb.direction, climb.require) == ("seconds", "minimize", ["verify==ok"])
    assert (climb.internet, climb.autogen, climb.eval_command, climb.status) == (False, True, "./check", "active")


def test_an_unclear_objective_is_asked_about(owner):
    assert "under which name" in said(create(owner, objective="Make it good."), 400)
    assert "a lower or a higher acc" in said(create(owner, objective="Make it good.", metric="acc"), 400)
    assert not Climb.objects.exists()


@pytest.mark.parametrize(
    "archive",
    [
        zipped(FILES | LITTER),
        zipped(under("project-main/", FILES | LITTER) | {"__MACOSX/project-main/x": b"x"}),
        zipped({name.replace("/", "\\"): content for name, content in (FILES | LITTER).items()}),
        tarred(under("./", FILES | LITTER)),
        tarred(under("project/", FILES | LITTER), "xz"),
        tarred(FILES | LITTER, ""),
    ],
    ids=["zip", "zip of a folder", "zip from Windows", "tar.gz", "tar.xz of a folder", "tar"],
)
def test_however_it_was_packed_a_project_gives_the_same_files(owner, archive):
    assert "Left out .env: may hold secrets." in said(create(owner, archive))
    assert files_of(Climb.objects.get()) == FILES


def test_data_and_cache_folders_stay_out_of_the_upload(owner):
    kept_on_nodes = {"data/train.csv": b"1", "tokens/train.bin": b"2"}
    said(create(owner, zipped(FILES | kept_on_nodes), data="data", cache="tokens"))
    assert files_of(Climb.objects.get()) == FILES


def test_links_and_executable_files_stay_so(owner):
    said(create(owner, tarred({"run.sh": b"true", "go": "run.sh"}, mode=0o755)))
    climb = Climb.objects.get()
    modes = {path: entry.mode for path, entry in climb.repository.entries(climb.main.tree).items()}
    assert modes == {"run.sh": "100755", "go": "120000"}


@pytest.mark.parametrize(
    ("archive", "refusal"),
    [
        (b"print(1)\n" * 200, "not a whole zip or tar"),
        (zipped(FILES)[:-40], "not a whole zip or tar"),
        (tarred(FILES)[:-60], "not a whole zip or tar"),
        (zipped({}), "holds no file"),
        (zipped({"../out.py": b"x"}), "not a path inside the project"),
        (tarred({"up": "..", "up/out.py": b"x"}), "behind a link"),
        (zipped({"a": b"x", "a/b": b"x"}), "both as a file and as a folder"),
        (zipped({"a" * 300: b"x"}), "is too long"),
        (zipped({"zeros": bytes(20_001)}), "unpacks to more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused_and_the_form_is_kept(owner, archive, refusal, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 20_000)
    page = said(create(owner, archive), 400)
    assert (refusal in page, "Minimize val_loss." in page, Climb.objects.exists()) == (True, True, False), page[:200]


def test_only_someone_who_is_signed_in_may_send_a_large_form(owner):
    large = {"archive": SimpleUploadedFile("code", bytes(9 * 1024**2))}
    assert Visitor().send("/climbs/new/", "create", **large).status_code == 413
