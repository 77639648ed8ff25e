"""report, export and open, as commands."""

import csv
import io
from urllib.parse import parse_qs, urlsplit


def test_report_and_export_print_what_the_server_made(workspace):
    job = workspace.post("jobs/", idea="=Try “this”")
    assert workspace.json("report")["report"].startswith("# projet d'été")
    (row,) = csv.DictReader(io.StringIO(workspace("export")))
    assert (row["id"], row["idea"], workspace.json("export")[0]["idea"]) == (job["id"], "'=Try “this”", "=Try “this”")
    done = workspace.site.attempt("export", "--format", "patch", cwd=workspace.path)
    assert (done.returncode, done.stdout, "there is no patch" in done.stderr) == (0, "", True)


def test_open_leads_to_a_job_or_outside_a_workspace_to_the_climbs(workspace, site):
    def destination(opened):
        return parse_qs(urlsplit(opened["url"]).query)["next"][0]

    job = workspace.post("jobs/", idea="Try it.")
    assert destination(workspace.json("open", job["id"][:6])) == f"/climbs/{workspace.project}/jobs/{job['id']}/"
    assert destination(site.json("open")) == "/"
