"""A climb's report and its exports, as downloads."""

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request

from autolab.climbs.core.api.base import ClimbView
from autolab.climbs.core.errors import Missing
from autolab.climbs.progress.reports import markdown, patches, table

_EXPORTS = {
    "csv": (table.as_csv, "text/csv; charset=utf-8"),
    "tsv": (table.as_tsv, "text/tab-separated-values; charset=utf-8"),
    "json": (table.as_json, "application/json"),
    "patch": (patches.as_mailbox, "application/mbox"),
}


class Download(ClimbView):
    def file(self, content: bytes, content_type: str, extension: str) -> HttpResponse:
        disposition = f'attachment; filename="{self.climb.slug}.{extension}"'
        return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})


class Report(Download):
    @extend_schema(responses={(200, "text/markdown"): OpenApiTypes.STR})
    def get(self, request: Request, **_: str) -> HttpResponse:
        return self.file(markdown.report_of(self.climb).encode(), "text/markdown; charset=utf-8", "md")


class Export(Download):
    @extend_schema(
        parameters=[OpenApiParameter("form", location="path", enum=list(_EXPORTS))],
        responses={(200, content_type.partition(";")[0]): OpenApiTypes.ANY for _, content_type in _EXPORTS.values()},
    )
    def get(self, request: Request, form: str, **_: str) -> HttpResponse:
        """Every experiment as a table, or every merge as a patch for `git am`."""
        if form not in _EXPORTS:
            raise Missing(f"There is no such format. There are: {', '.join(_EXPORTS)}.")
        write, content_type = _EXPORTS[form]
        return self.file(write(self.climb), content_type, form)


urlpatterns = [path("report/", Report.as_view()), path("export/<str:form>/", Export.as_view())]
