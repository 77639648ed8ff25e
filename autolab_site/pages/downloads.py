"""Downloads that could be empty. Instead of an empty file, the person gets the reason."""

from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponseBase, HttpResponseRedirect

from autolab.climbs.core import access
from autolab.climbs.fleet.queries.runs import log_tail
from autolab.climbs.models import Job
from autolab.climbs.progress.reports.patches import patches_of
from autolab.site.pages.base import ClimbPage


class Export(ClimbPage):
    def get(self, request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if kwargs["form"] == "patch" and not patches_of(self.climb):
            self.warn("There is no patch to download, since no merge has changed a file yet.")
        elif not self.climb.jobs.filter(kind=Job.Kind.EXPERIMENT).exists():
            self.warn("There is no table to download, since the climb has no experiment yet.")
        else:
            return HttpResponseRedirect(f"/api/v1{self.url()}export/{kwargs['form']}/")
        return HttpResponseRedirect(self.url())


class WholeLog(ClimbPage):
    def get(self, request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        run = access.run_for(self.climb, kwargs["run"])
        if run.log_path.exists() and run.log_path.stat().st_size:
            log = run.log_path.open("rb")
            return FileResponse(log, as_attachment=True, filename=f"{run.short_id}.log", content_type="text/plain")
        why = "It has printed nothing." if run.attempt else "It has not started."
        self.warn(f"Run {run.short_id} has no log to download. {log_tail(run, 1000) or why}")
        return HttpResponseRedirect(self.url(f"jobs/{run.job_id}/" if run.job_id else ""))
