"""The address of every page."""

from django.contrib.auth import views as auth_views
from django.shortcuts import redirect
from django.templatetags.static import static
from django.urls import include, path

from autolab.site.pages import (
    account,
    audit,
    chat,
    climbs,
    compare,
    downloads,
    experiment,
    jobs,
    login,
    memory,
    nodes,
    overview,
    research,
    settings,
    start,
)
from autolab.site.pages.facts import document, listing, review, switches
from autolab.site.pages.files import browse, change

_of_a_climb = [
    path("", overview.Overview.as_view()),
    path("card/", climbs.Card.as_view()),
    path("jobs/", jobs.Jobs.as_view()),
    path("compare/", compare.Compare.as_view()),
    path("jobs/new/", jobs.NewJob.as_view()),
    path("jobs/<str:job>/", experiment.Experiment.as_view()),
    path("runs/<str:run>/log/", downloads.WholeLog.as_view()),
    path("export/<slug:form>/", downloads.Export.as_view()),
    path("files/", browse.Files.as_view()),
    path("files/download/", browse.Download.as_view()),
    path("files/edit/", change.Edit.as_view()),
    path("files/upload/", change.Upload.as_view()),
    path("research/<str:research>/", research.ResearchJob.as_view()),
    path("references/", research.References.as_view()),
    path("chat/", chat.SharedThread.as_view()),
    path("chat/new/", chat.NewThread.as_view()),
    path("chat/<str:thread>/", chat.PrivateThread.as_view()),
    path("memory/", memory.Memories.as_view()),
    path("memory/facts/", listing.ClimbFacts.as_view()),
    path("memory/<str:memory>/", memory.OneMemory.as_view()),
    path("nodes/", nodes.Nodes.as_view()),
    path("settings/", settings.General.as_view()),
    path("settings/evaluation/", settings.Evaluation.as_view()),
    path("settings/ideas/", settings.Ideas.as_view()),
    path("settings/limits/", settings.Limits.as_view()),
    path("settings/members/", settings.Members.as_view()),
    path("settings/secrets/", settings.Secrets.as_view()),
    path("settings/audit/", audit.ClimbAudit.as_view()),
]
urlpatterns = [
    path("", climbs.Climbs.as_view()),
    path("climbs/<str:owner>/<slug:slug>/", include(_of_a_climb)),
    path("climbs/new/", start.Start.as_view()),
    path("account/", account.Profile.as_view()),
    path("account/tokens/", account.Tokens.as_view()),
    path("account/keys/", account.Keys.as_view()),
    path("account/people/", account.People.as_view()),
    path("account/audit/", audit.ServerAudit.as_view()),
    path("account/memory/", listing.AccountFacts.as_view()),
    path("account/memory/review/", review.Review.as_view()),
    path("account/memory/import/", review.Import.as_view()),
    path("account/memory/settings/", switches.Settings.as_view()),
    path("memory/documents/<str:document>/", document.Facts.as_view()),
    path("memory/documents/<str:document>/history/", document.History.as_view()),
    path("invitation/<str:invitation>/", login.Invited.as_view()),
    path("approve/<str:code>/", login.Approve.as_view()),
    path("favicon.ico", lambda _: redirect(static("logo.svg"))),  # The admin's pages name no icon.
    path("sign-in/", auth_views.LoginView.as_view(template_name="sign_in.html")),
    path("sign-in/<str:link>/", login.sign_in_by_link),
    path("sign-out/", auth_views.LogoutView.as_view(next_page="/sign-in/")),
]
