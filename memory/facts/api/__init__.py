"""Long-term memory over HTTP. Routes that make or list things come twice: for the account, and under a climb."""

from django.urls import include, path

from autolab.memory.facts.api import documents, exchange, review, switches

_of_a_climb = [
    path("", documents.ClimbFacts.as_view()),
    path("export/", exchange.ClimbExport.as_view()),
    path("import/", exchange.ClimbImport.as_view()),
    path("settings/", switches.ClimbSwitchesView.as_view()),
]
urlpatterns = [
    path("facts/", documents.AccountFacts.as_view()),
    path("facts/export/", exchange.Export.as_view()),
    path("facts/import/", exchange.Import.as_view()),
    path("facts/settings/", switches.SwitchesView.as_view()),
    path("facts/proposals/", review.Proposals.as_view()),
    path("facts/proposals/<str:proposal>/accept/", review.Accept.as_view()),
    path("facts/proposals/<str:proposal>/reject/", review.Reject.as_view()),
    path("facts/documents/<str:document>/", documents.DocumentDetail.as_view()),
    path("facts/documents/<str:document>/restore/", documents.Restore.as_view()),
    path("facts/<str:fact>/", documents.FactDetail.as_view()),
    path("facts/<str:fact>/traces/", documents.ForgetPreview.as_view()),
    path("climbs/<str:owner>/<slug:slug>/facts/", include(_of_a_climb)),
]
