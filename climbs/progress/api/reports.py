"""A climb's report and its exports, as downloads."""

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, Shape
from autolab.climbs.core.errors import Missing
from autolab.climbs.experiments.queries.main_history import commit_without_gains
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


class ChangeSerializer(Shape):
    before = serializers.CharField(source="before.commit")
    after = serializers.CharField(source="after.commit")
    message = serializers.CharField(help_text="A commit message, with the evidence.")
    merged_at = serializers.DateTimeField()


class ChangesSerializer(Shape):
    first_upstream = serializers.CharField(help_text="The team's commit that the climb started from, if known.")
    upstream = serializers.CharField(help_text="The one that it was last synced with.")
    start = serializers.CharField(help_text="Main's commit when the climb started.")
    started_at = serializers.DateTimeField()
    main = serializers.CharField()
    without_gains = serializers.CharField(help_text="A commit with what was synced, and none of the merges.")
    changes = ChangeSerializer(many=True)
    new_commands = serializers.ListField(child=serializers.CharField())


class Changes(ClimbView):
    @extend_schema(responses=ChangesSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """What the climb has changed in main's files, in order."""
        climb, start = self.climb, patches.first_main(self.climb)
        facts = {name: getattr(climb, name) for name in ("upstream", "first_upstream")}
        facts |= {"start": start.commit, "started_at": start.created_at, "main": climb.main.commit}
        facts["without_gains"] = commit_without_gains(climb)
        commands = [f"The {change}" for change in patches.new_commands(start, climb.main)]
        return Response(
            ChangesSerializer(facts | {"changes": patches.patches_of(climb), "new_commands": commands}).data
        )


class CommitSerializer(Shape):
    text = serializers.CharField(help_text="As `git cat-file commit` prints it.")


class Commit(ClimbView):
    @extend_schema(responses=CommitSerializer)
    def get(self, request: Request, commit: str, **_: str) -> Response:
        """A revision's commit without its files, for a workspace that has them already."""
        if not (revision := self.climb.revisions.filter(commit=commit).first()):
            raise Missing("The climb has no such commit.")
        text = self.climb.repository.run("cat-file", "commit", revision.commit).decode(errors="replace")
        return Response(CommitSerializer({"text": text}).data)


urlpatterns = [
    path("commits/<slug:commit>/", Commit.as_view()),
    path("report/", Report.as_view()),
    path("export/<str:form>/", Export.as_view()),
    path("changes/", Changes.as_view()),
]
