"""The routes under /api/v1/."""

from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularJSONAPIView

from autolab.climbs.api import (
    accounts,
    approvals,
    artifacts,
    climbs,
    compute,
    jobs,
    members,
    messages,
    money,
    nodes,
    reports,
    research,
    runs,
    secrets,
    work,
)
from autolab.climbs.api.accounts import Credit
from autolab.climbs.api.controls import Retry, Start, Stop
from autolab.climbs.api.status import ClimbStatus

_of_a_job = [
    path("", jobs.JobDetail.as_view()),
    path("diff/", jobs.JobDiff.as_view()),
    path("artifacts/", artifacts.JobArtifacts.as_view()),
    path("top/", jobs.Top.as_view()),
    path("cancel/", jobs.Cancel.as_view()),
    path("retry/", Retry.as_view()),
    path("merge/", jobs.Merge.as_view()),
    path("revert/", jobs.Revert.as_view()),
]
_of_a_climb: list[URLPattern | URLResolver] = [
    path("", climbs.ClimbDetail.as_view()),
    path("status/", ClimbStatus.as_view()),
    path("push/", climbs.Push.as_view()),
    path("start/", Start.as_view()),
    path("stop/", Stop.as_view()),
    path("members/", members.Members.as_view()),
    path("members/<str:username>/", members.MemberDetail.as_view()),
    path("nodes/", nodes.ClimbNodes.as_view()),
    path("nodes/<str:node>/", nodes.NodeDetail.as_view()),
    path("nodes/<str:node>/drain/", nodes.Drain.as_view()),
    path("nodes/<str:node>/resume/", nodes.Resume.as_view()),
    path("join-tokens/", nodes.JoinTokens.as_view()),
    path("secrets/", secrets.Secrets.as_view()),
    path("secrets/<str:secret>/", secrets.SecretDetail.as_view()),
    *compute.urlpatterns,
    *messages.urlpatterns,
    *research.urlpatterns,
    *reports.urlpatterns,
    path("spending/", money.Spending.as_view()),
    path("keys/", money.Keys.as_view()),
    path("keys/<str:provider>/", money.KeyDetail.as_view()),
    path("queue/", jobs.Queue.as_view()),
    path("preview/", jobs.Preview.as_view()),
    path("jobs/", jobs.Jobs.as_view()),
    path("jobs/<str:job>/", include(_of_a_job)),
    path("checks/", runs.Checks.as_view()),
    path("checks/<str:run>/", runs.CheckDetail.as_view()),
    path("runs/<str:run>/", runs.RunDetail.as_view()),
    path("runs/<str:run>/log/", runs.RunLog.as_view()),
    path("runs/<str:run>/artifacts/", artifacts.RunArtifacts.as_view()),
    path("artifacts/<str:artifact>/", artifacts.ArtifactFile.as_view()),
]
_of_this_node = [
    path("claim/", work.Claim.as_view()),
    path("heartbeat/", work.Heartbeat.as_view()),
    path("goodbye/", work.Goodbye.as_view()),
    path("runs/<slug:run>/log/", work.Log.as_view()),
    path("runs/<slug:run>/artifacts/", work.Artifacts.as_view()),
    path("runs/<slug:run>/finish/", work.Finish.as_view()),
]
urlpatterns = [
    path("schema/", SpectacularJSONAPIView.as_view()),
    path("login/", accounts.Login.as_view()),
    *approvals.urlpatterns,
    path("me/", accounts.Me.as_view()),
    path("sign-in-links/", accounts.SignInLinks.as_view()),
    path("tokens/", accounts.Tokens.as_view()),
    path("tokens/<str:token>/", accounts.TokenDetail.as_view()),
    path("keys/", money.Keys.as_view()),
    path("keys/<str:provider>/", money.KeyDetail.as_view()),
    path("users/<str:username>/credit/", Credit.as_view()),
    path("prices/", money.Prices.as_view()),
    path("uploads/", climbs.Uploads.as_view()),
    path("climbs/", climbs.Climbs.as_view()),
    path("climbs/<str:owner>/<slug:slug>/", include(_of_a_climb)),
    path("nodes/", nodes.Registration.as_view()),
    path("nodes/join/", nodes.Join.as_view()),
    path("node/", include(_of_this_node)),
]
