"""Reading the code: a folder, a file, or all of it as a zip."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from django.core.paginator import Page, Paginator
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString

from autolab.climbs.core.errors import Missing
from autolab.common.files import holds_any
from autolab.common.git import SYMLINK
from autolab.common.text import plain
from autolab.site.pages import diffs
from autolab.site.pages.files.base import FilesPage, Link

PER_PAGE = 200


class Item(NamedTuple):
    link: Link
    is_folder: bool
    size: int
    marks: list[str]


class Files(FilesPage):
    template = "files/browse.html"

    def admit(self) -> None:
        super().admit()
        if not holds_any(self.path, self.files) and self.path:
            raise Missing(f"{self.job.short_id if self.job else 'Main'} has no file or folder {plain(self.path)}.")

    @property
    def items(self) -> Page[Item]:
        """What is in the folder, with its folders first."""
        prefix, sizes = f"{self.path}/" if self.path else "", Counter[str]()
        for path, entry in self.files.items():
            if path.startswith(prefix):
                sizes[prefix + path.removeprefix(prefix).partition("/")[0]] += entry.size
        paths = sorted(sizes, key=lambda path: (path in self.files, path.casefold()))
        items = [Item(self.link(path), path not in self.files, sizes[path], self._marks(path)) for path in paths]
        return Paginator(items, PER_PAGE).get_page(self.request.GET.get("page"))

    def _marks(self, path: str) -> list[str]:
        return ["Link"] * (path in self.files and self.files[path].mode == SYMLINK) + self.marks_of(path)

    @property
    def lines(self) -> list[SafeString]:
        return diffs.read_file(plain(self.path), self.text) if self.text else []

    @property
    def is_cut(self) -> bool:
        return (self.text or "").removesuffix("\n").count("\n") >= diffs.MOST_LINES


class Download(Files):
    """A file's exact bytes. For a folder, the whole project."""

    def get(self, request: HttpRequest, **_: Any) -> HttpResponseBase:
        if not self.files or (self.entry and not self.entry.size):
            self.warn(
                f"There is nothing to download: {'the file is empty' if self.entry else 'main has no files yet'}."
            )
            return HttpResponseRedirect(self.url(f"files/{self.here.query}"))
        if self.entry:
            headers = {"Content-Disposition": content_disposition_header(True, self.here.name)}
            return HttpResponse(
                self.climb.repository.read_blob(self.entry.blob), "application/octet-stream", headers=headers
            )
        with tempfile.TemporaryDirectory(prefix="autolab-") as folder:
            archive = Path(folder, f"{self.climb.slug}-{self.revision.commit[:8]}.zip")
            self.climb.repository.write_zip(self.revision.commit, archive.stem, archive)
            return FileResponse(archive.open("rb"), as_attachment=True)
