"""Making an upload out of a zip or tar archive, with the files that `autolab init` would choose from its folder."""

import lzma
import os
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from autolab.climbs.core import uploads
from autolab.climbs.git import bundles
from autolab.climbs.models import User
from autolab.common.errors import Refused
from autolab.common.figures import size_in_words
from autolab.common.files import MAX_FILES, MAX_TREE_BYTES, holds_any, is_safe_path
from autolab.common.git import Git
from autolab.common.protocol import UPLOAD_REF
from autolab.common.selection import Selection, select

MAX_ARCHIVE_BYTES = MAX_TREE_BYTES
# These are higher than an upload's limits, since an archive may also contain .git, environments and ignored files.
MAX_UNPACKED_BYTES, MAX_MEMBERS = 2 * MAX_TREE_BYTES, 3 * MAX_FILES
_SIZE_ADVICE = "Pack only the code, as with `git archive`, or use `autolab init`."
_UNREADABLE = (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, KeyError, ValueError)


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    mode: int
    """The file type and permissions, as in `st_mode`."""
    read: Callable[[], bytes]


def upload(
    user: User, archive: IO[bytes], exclude: Sequence[str], data: Sequence[str], known: Collection[str] = ()
) -> tuple[str, Selection]:
    """`known` are the files that the climb has already. Those that are in the archive stay in, whatever the rules."""
    with tempfile.TemporaryDirectory(prefix="autolab-") as scratch:
        root = _unpack(archive, Path(scratch, "files"), known)
        git = Git(Path(scratch, "git"), work_tree=root)
        git.create()
        kept = [path for path in git.paths("ls-files", "-z", "--others") if path in known]
        selection = select(root, git.paths("ls-files", "-z", "--others", "--exclude-standard"), exclude, data, kept)
        if not selection.sizes:
            advice = "" if known else " To begin with no code, choose no archive."
            raise Refused(f"The archive holds no file to upload.{advice}")
        git.run("update-index", "--add", "-z", "--stdin", stdin=os.fsencode("\0".join(selection.sizes)))
        git.run("update-ref", UPLOAD_REF, git.commit(git.line("write-tree"), None, "Upload\n"))
        bundle = Path(scratch, "bundle")
        git.run("bundle", "create", "--quiet", str(bundle), UPLOAD_REF)
        with bundle.open("rb") as file:
            return uploads.store(user, bundle.stat().st_size, iter(partial(file.read, 1024**2), b"")), selection


def _unpack(archive: IO[bytes], folder: Path, known: Collection[str]) -> Path:
    """Unpack into `folder` and return the project's root: the archive's only folder, unless the project has that."""
    folder.mkdir()
    try:
        for member in _within_limits(_members(archive)):
            _write(member, folder)
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise Refused("The archive holds one name both as a file and as a folder.") from error
    except (RuntimeError, NotImplementedError) as error:
        raise Refused("The archive has a password, or is packed in a way that cannot be read here.") from error
    except (*_UNREADABLE, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # A real I/O error: a decompressor's have no errno.
            raise
        raise Refused("That is not a whole zip or tar archive.") from error
    tops = list(folder.iterdir())
    if len(tops) != 1 or not tops[0].is_dir() or tops[0].is_symlink():
        return folder
    return folder if holds_any(tops[0].name, known) and not (tops[0] / tops[0].name).exists() else tops[0]


def _members(archive: IO[bytes]) -> Iterator[Member]:
    is_zip = archive.read(2) == b"PK" and zipfile.is_zipfile(archive)
    archive.seek(0)
    return _zip_members(archive) if is_zip else _tar_members(archive)


def _zip_members(archive: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as packed:
        for info in packed.infolist():
            name, mode = _zip_name(info), info.external_attr >> 16
            if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError  # `zipfile` decompresses other methods with no limit on the size.
            kind = stat.S_IFDIR if name.endswith("/") else stat.S_IFMT(mode) or stat.S_IFREG
            yield Member(name, info.file_size, kind | stat.S_IMODE(mode), partial(_read_zipped, packed, info))


def _read_zipped(packed: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with packed.open(info) as file:
        return file.read(info.file_size)


def _zip_name(info: zipfile.ZipInfo) -> str:
    """The member's name. Some programs write UTF-8 without setting its flag, and some on Windows write backslashes."""
    name = info.filename.replace("\\", "/")
    try:
        return name if info.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        return name


class _TarHeader(tarfile.TarInfo):
    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_TarHeader":
        """Reject a huge long-name or extended header, which `tarfile` would read into memory whatever its size."""
        info = super().frombuf(buf, encoding, errors)
        if not info.isreg() and info.size > 1024**2:
            raise ValueError("a header is too large")
        return info


def _tar_members(archive: IO[bytes]) -> Iterator[Member]:
    def read(info: tarfile.TarInfo) -> bytes:
        file = None if info.issym() else packed.extractfile(info)
        return file.read() if file else os.fsencode(info.linkname)

    sizes: dict[str, int] = {}
    with tarfile.open(fileobj=archive, tarinfo=_TarHeader) as packed:
        for info in packed:
            kind = stat.S_IFLNK if info.issym() else stat.S_IFREG if info.isreg() or info.islnk() else stat.S_IFDIR
            sizes[info.name] = sizes[info.linkname] if info.islnk() else info.size
            yield Member(info.name, sizes[info.name], kind | stat.S_IMODE(info.mode), partial(read, info))


def _within_limits(members: Iterator[Member]) -> Iterator[Member]:
    total = 0
    for number, member in enumerate(members, 1):
        total += member.size
        if total > MAX_UNPACKED_BYTES:
            raise Refused(f"The archive unpacks to more than {size_in_words(MAX_UNPACKED_BYTES)}. {_SIZE_ADVICE}")
        if number > MAX_MEMBERS:
            raise Refused(f"The archive holds more than {MAX_MEMBERS:,} files. {_SIZE_ADVICE}")
        yield member


def _write(member: Member, folder: Path) -> None:
    parts = [part for part in member.name.split("/") if part not in ("", ".")]
    if member.name.startswith("/") or ".." in parts:
        raise Refused(f"The archive holds {member.name[:200]!r}, which is not a path inside the project.")
    is_macos_metadata = "__MACOSX" in parts or any(part.startswith("._") for part in parts[-1:])
    if (
        is_macos_metadata
        or not is_safe_path("/".join(parts))
        or not (stat.S_ISREG(member.mode) or stat.S_ISLNK(member.mode))
    ):
        return
    bundles.check_length("/".join(parts))
    path = folder.joinpath(*parts)
    if any(parent.is_symlink() for parent in reversed(path.parents[: len(parts) - 1])):
        raise Refused(f"The archive holds {member.name[:200]!r}, which lies behind a link.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if not stat.S_ISLNK(member.mode):
        path.write_bytes(member.read())
        path.chmod(0o755 if member.mode & stat.S_IXUSR else 0o644)
    elif 0 < len(target := member.read()) <= bundles.MAX_PATH_BYTES:
        path.symlink_to(os.fsdecode(target))
