"""Reading and changing a climb's code on its pages."""

import io
import zipfile

import lxml.html
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from autolab.climbs.settings.actions import code
from autolab.common.git import EXECUTABLE, SYMLINK, Entry
from tests.support.lab import FILES, Lab, ok
from tests.support.pages import Visitor, said, words

LONG = "A = 1\nB = 1\nC = 1\nD = 1\nLOSS = 0.0\n"
EDIT = "files/edit/?path=a.py"


def visiting(lab, user):
    return Visitor(user, f"/climbs/{lab.project}/")


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return SimpleUploadedFile("code.zip", packed.getvalue())


@pytest.fixture
def odd(owner):
    """A climb that has not started, with every kind of file."""
    lab = Lab(owner, hide=["answers/"], protect=["run.sh"])
    git, main = lab.climb.repository, lab.climb.main
    contents = {"answers/<b>.txt": b"<i>42", "w.bin": b"\0\1", "big.txt": b"x" * 600_000, "caf\udce9.txt": b"\xe9\r\n"}
    tree = git.tree_with_files(
        main.tree, contents | {".gitattributes": b"a.py export-ignore\n", ".gitignore": b"*.bin\n"}
    )
    special = {"run.sh": (EXECUTABLE, b"echo 1\r\necho 2"), "link": (SYMLINK, b"train.py")}
    tree = git.tree_with(tree, {path: Entry(mode, git.write_blob(text)) for path, (mode, text) in special.items()})
    code.push_tree(owner, lab.climb, tree, main.commit)
    return lab


def test_every_kind_of_file_is_listed_and_shown_for_what_it_is(odd, owner):
    visitor = visiting(odd, owner)
    links = {
        words(link.find("span")): link.get("href") for link in visitor.page("files/").xpath("//*[@id='code']//li/a")
    }
    shown = {name: visitor.text(url, of="code") for name, url in links.items()}
    assert next(iter(links)) == "answers/"
    assert "<b>.txtHidden from models" in shown["answers/"]
    assert "<i>42" in visitor.text("files/?path=answers/<b>.txt")
    assert ("Protected" in shown["run.sh"], "executable" in shown["run.sh"]) == (True, True)
    assert shown["caf\ufffd.txt"].endswith("é")
    for name, why in {"w.bin": "is binary", "big.txt": "larger than 512 KB", "link": "link to train.py"}.items():
        assert why in shown[name]
        assert why in said(visitor.get(f"files/edit/?path={name}"), 400)
    assert visitor.get("files/download/?path=w.bin").content == b"\0\1"
    assert [visitor.get(f"files/?path={path}").status_code for path in ("../x", "link/x", "a")] == [404] * 3


def test_before_the_start_an_edit_is_the_starting_code_and_keeps_the_files_bytes(odd, owner):
    visitor = visiting(odd, owner)
    said(visitor.fill("files/edit/?path=run.sh", "save", text="echo 1\r\necho 3", run="./run.sh"))
    visitor.fill("files/edit/?path=caf%E9.txt", "save", text="é\r\nü\r\n")
    assert "syntax error" in said(visitor.fill("files/edit/", "save", new_path="new/x.py", text="def\r\n"))
    assert [odd.files()[path] for path in ("run.sh", "caf\udce9.txt", "new/x.py")] == [
        "echo 1\r\necho 3",
        "é\r\nü\r\n",
        "def\n",
    ]
    main = odd.climb.main
    assert (odd.climb.repository.entries(main.tree)["run.sh"].mode, main.run_command, odd.jobs()) == (
        EXECUTABLE,
        "./run.sh",
        [],
    )


def test_a_new_file_needs_a_path_that_the_climb_can_hold(lab, visitor):
    ok(lab.change(exclude=["*.log"]))
    refusals = {"../x": "inside the project", ".git/x": "inside", "a.py/x": "share a name", "a.py": "already a file"}
    for path, why in (refusals | {".env": "Secrets", "x.log": "excluded", "": "inside", "x" * 300: "too long"}).items():
        text = said(visitor.fill("files/edit/", "submit", new_path=path, text="kept = 1"), 400)
        assert (why in text, "kept = 1" in text) == (True, True), path
    assert "No file has changed" in said(visitor.fill(EDIT, "submit", text=FILES["a.py"]), 400)
    assert len(lab.jobs()) == 1


def test_the_download_uploads_again_as_the_same_code(odd, owner):
    visitor, before = visiting(odd, owner), odd.climb.main.tree
    packed = b"".join(visitor.get("files/download/").streaming_content)
    assert any(name.endswith("/a.py") for name in zipfile.ZipFile(io.BytesIO(packed)).namelist())
    visitor.fill("files/upload/", "save", start=odd.climb.main.id, archive=SimpleUploadedFile("a.zip", packed))
    after = odd.climb.repository.changed_paths(before, odd.climb.main.tree)
    assert [path for path in after if not path.startswith("caf")] == []  # A zip cannot hold that name's bytes.


def test_an_edit_keeps_what_main_got_while_it_was_typed(lab, visitor):
    ok(lab.act("merge", lab.outcome({"a.py": LONG})))
    lab.settle()
    page = visitor.page(EDIT)
    lab.outcome({"a.py": LONG.replace("0.0", "-2.0"), "b.py": "LOSS = -1.0\n"})
    for _ in range(2):  # A double click.
        said(visitor.fill(EDIT, "submit", page=page, text=LONG.replace("A = 1", "A = 2"), idea="Mine."))
    (job,) = lab.jobs(idea="Mine.")
    assert lab.files(job["commit"]) == lab.files() | {"a.py": LONG.replace("0.0", "-2.0").replace("A = 1", "A = 2")}


def test_an_edit_to_lines_that_main_has_changed_is_shown_them_first(lab, visitor):
    page = visitor.page(EDIT)
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    for _ in range(2):
        refused = visitor.fill(EDIT, "submit", page=page, text="LOSS = -5.0\n")
        assert all(
            text in said(refused, 400) for text in ("main changed the same lines", "+LOSS = -2.0", "LOSS = -5.0")
        )
        page = lxml.html.fromstring(refused.text)
    seen = page.xpath("//*[@name='reconciled_with']/@value")[0]
    said(visitor.fill(EDIT, "submit", page=page, text="LOSS = -5.0\n", reconciled_with=seen))
    assert lab.settle().files()["a.py"] == "LOSS = -5.0\n"


def test_a_crashed_baseline_is_mended_one_fault_at_a_time(owner):
    lab = Lab(owner, files=FILES | {"a.py": "CRASH\n", "b.py": "CRASH\n"}).start()
    visitor = visiting(lab, owner)
    assert "Mend the code" in visitor.text(of="agent")
    said(visitor.fill(EDIT, "submit", text="LOSS = 0.0\n"))
    fix = lab.settle().jobs()[-1]
    assert (fix["origin"], fix["status"]) == ("baseline", "failed")
    assert visitor.page("files/").xpath("//a[.='go on from its code']/@href") == [
        f"{visitor.home}files/?job={fix['id']}"
    ]
    said(visitor.fill(f"files/edit/?job={fix['id']}&path=b.py", "submit", text="LOSS = 0.0\n"))
    assert (lab.settle().files(), lab.jobs()[-1]["status"]) == (FILES, "merged")


def test_an_archive_made_from_older_code_keeps_the_merges_since(lab, visitor):
    first = lab.climb.main.id
    lab.outcome({"a.py": "LOSS = -2.0\n"})
    mine = {f"mine/{name}": text for name, text in (FILES | {"b.py": "LOSS = -1.0\n"}).items() if name != "c.py"}
    assert "Say which code" in said(visitor.fill("files/upload/", "submit", archive=zipped(mine)), 400)
    assert "lacks c.py" in said(visitor.fill("files/upload/", "submit", start=first, archive=zipped(mine)))
    assert lab.settle().files() == {"train.py": FILES["train.py"], "a.py": "LOSS = -2.0\n", "b.py": "LOSS = -1.0\n"}
    clash = zipped(FILES | {"a.py": "LOSS = 7.0\n"})
    assert "same lines in a.py" in said(visitor.fill("files/upload/", "submit", start=first, archive=clash), 400)


def test_a_projects_only_folder_is_not_taken_for_a_wrapper(owner):
    lab = Lab(owner, files={"src/train.py": "LOSS = 1.0\n"})
    said(visiting(lab, owner).fill("files/upload/", "save", archive=zipped({"src/train.py": "LOSS = 2.0\n"})))
    assert lab.files() == {"src/train.py": "LOSS = 2.0\n"}


def test_an_experiment_can_be_named_after_a_file_whose_name_is_not_utf8(odd, owner):
    said(visiting(odd, owner).fill("files/edit/?path=caf%E9.txt", "submit", text="new"))
    assert odd.jobs()[-1]["name"] == "Change caf\ufffd.txt"


def test_editing_a_reverted_experiment_says_that_its_change_stays_out(lab, visitor):
    job, warning = lab.outcome({"a.py": "LOSS = -2.0\n"}), "does not bring back this experiment's own change"
    editor = f"files/edit/?job={job['id']}&path=b.py"
    assert warning not in visitor.text(editor)
    ok(lab.act("revert", job))
    lab.settle()
    assert (warning in visitor.text(editor), warning in visitor.text(EDIT)) == (True, False)


def test_experiments_with_one_name_can_be_told_apart_as_an_archive_s_start(lab, visitor):
    for loss in (-2.0, -4.0, -6.0):
        lab.outcome({"a.py": f"LOSS = {loss}\n"}, name="Change a.py")
    labels = visitor.page("files/upload/").xpath("//select[@name='start']/option/text()")
    assert len({label for label in labels if "Change a.py" in label}) == 2
