"""The routes under /api/v1/."""

from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularJSONAPIView

from autolab.climbs.accounts.api import accounts, approvals
from autolab.climbs.billing import api as billing_api
from autolab.climbs.chat import api as chat_api
from autolab.climbs.engine import api as engine_api
from autolab.climbs.experiments import api as experiments_api
from autolab.climbs.experiments import results_api, taking_api
from autolab.climbs.fleet.api import (
    agent_sessions,
    artifacts,
    commands,
    kept_files,
    node_protocol,
    nodes,
    pools,
    runs,
    secrets,
    storage,
)
from autolab.climbs.literature import api as literature_api
from autolab.climbs.progress.api import reports, status
from autolab.climbs.settings.api import audit, climbs, members

_job_routes = [
    path("", experiments_api.JobDetail.as_view()),
    path("diff/", experiments_api.JobDiff.as_view()),
    path("curves/", experiments_api.JobCurves.as_view()),
    path("artifacts/", artifacts.JobArtifacts.as_view()),
    path("top/", experiments_api.Top.as_view()),
    path("move/", experiments_api.Move.as_view()),
    path("cancel/", experiments_api.Cancel.as_view()),
    path("retry/", engine_api.Retry.as_view()),
    path("merge/", experiments_api.Merge.as_view()),
    path("revert/", experiments_api.Revert.as_view()),
]
_climb_routes: list[URLPattern | URLResolver] = [
    path("", climbs.ClimbDetail.as_view()),
    path("status/", status.ClimbStatus.as_view()),
    path("push/", climbs.Push.as_view()),
    path("sync/", climbs.Sync.as_view()),
    path("start/", engine_api.Start.as_view()),
    path("stop/", engine_api.Stop.as_view()),
    path("audit/", audit.ClimbAudit.as_view()),
    path("members/", members.Members.as_view()),
    path("members/<str:username>/", members.MemberDetail.as_view()),
    path("nodes/", nodes.ClimbNodes.as_view()),
    path("nodes/<str:node>/", nodes.NodeDetail.as_view()),
    path("nodes/<str:node>/drain/", nodes.Drain.as_view()),
    path("nodes/<str:node>/resume/", nodes.Resume.as_view()),
    path("join-tokens/", nodes.JoinTokens.as_view()),
    path("secrets/", secrets.Secrets.as_view()),
    path("secrets/<str:secret>/", secrets.SecretDetail.as_view()),
    *pools.urlpatterns,
    *taking_api.urlpatterns,
    *results_api.urlpatterns,
    *chat_api.urlpatterns,
    *literature_api.urlpatterns,
    *reports.urlpatterns,
    path("spending/", billing_api.Spending.as_view()),
    path("keys/", billing_api.Keys.as_view()),
    path("keys/<str:provider>/", billing_api.KeyDetail.as_view()),
    path("prune/", experiments_api.Prune.as_view()),
    path("queue/", experiments_api.Queue.as_view()),
    path("preview/", experiments_api.Preview.as_view()),
    path("jobs/", experiments_api.Jobs.as_view()),
    path("jobs/<str:job>/", include(_job_routes)),
    path("checks/", runs.Checks.as_view()),
    path("checks/<str:run>/", runs.CheckDetail.as_view()),
    path("runs/<str:run>/", runs.RunDetail.as_view()),
    path("runs/<str:run>/log/", runs.RunLog.as_view()),
    path("runs/<str:run>/artifacts/", artifacts.RunArtifacts.as_view()),
    path("main/artifacts/", artifacts.MainArtifacts.as_view()),
    path("artifacts/<str:artifact>/", artifacts.ArtifactFile.as_view()),
]
_node_routes = [
    path("claim/", node_protocol.Claim.as_view()),
    path("heartbeat/", node_protocol.Heartbeat.as_view()),
    path("goodbye/", node_protocol.Goodbye.as_view()),
    path("runs/<slug:run>/log/", node_protocol.Log.as_view()),
    path("runs/<slug:run>/artifacts/", node_protocol.Artifacts.as_view()),
    path("runs/<slug:run>/finish/", node_protocol.Finish.as_view()),
    *commands.urlpatterns,
    *kept_files.urlpatterns,
]
urlpatterns = [
    path("schema/", SpectacularJSONAPIView.as_view()),
    path("login/", accounts.Login.as_view()),
    *approvals.urlpatterns,
    path("me/", accounts.Me.as_view()),
    path("sign-in-links/", accounts.SignInLinks.as_view()),
    path("tokens/", accounts.Tokens.as_view()),
    path("tokens/<str:token>/", accounts.TokenDetail.as_view()),
    path("keys/", billing_api.Keys.as_view()),
    path("keys/<str:provider>/", billing_api.KeyDetail.as_view()),
    path("users/<str:username>/credit/", accounts.Credit.as_view()),
    path("audit/", audit.ServerAudit.as_view()),
    path("storage/", storage.StorageUse.as_view()),
    path("prices/", billing_api.Prices.as_view()),
    path("uploads/", climbs.Uploads.as_view()),
    path("climbs/", climbs.Climbs.as_view()),
    path("climbs/<str:owner>/<slug:slug>/", include(_climb_routes)),
    path("nodes/", nodes.Registration.as_view()),
    path("nodes/join/", nodes.Join.as_view()),
    path("node/", include(_node_routes)),
    *agent_sessions.urlpatterns,
]
