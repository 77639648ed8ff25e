"""Long-term memory over HTTP. Routes that make or list things come twice: for the account, and under a climb."""

from django.urls import include, path

from autolab.memory.facts.api import documents, review, switches

_of_a_climb = [
    path("", documents.ClimbFacts.as_view()),
    path("export/", review.ClimbExport.as_view()),
    path("import/", review.ClimbImport.as_view()),
    path("switches/", switches.ClimbSwitchesView.as_view()),
]
urlpatterns = [
    path("facts/", documents.AccountFacts.as_view()),
    path("facts/export/", review.Export.as_view()),
    path("facts/import/", review.Import.as_view()),
    path("facts/switches/", switches.SwitchesView.as_view()),
    path("facts/proposals/", review.Proposals.as_view()),
    path("facts/proposals/<str:proposal>/accept/", review.Accept.as_view()),
    path("facts/proposals/<str:proposal>/reject/", review.Reject.as_view()),
    path("facts/documents/<str:document>/", documents.DocumentDetail.as_view()),
    path("facts/documents/<str:document>/restore/", documents.Restore.as_view()),
    path("facts/<str:fact>/", documents.FactDetail.as_view()),
    path("climbs/<str:owner>/<slug:slug>/facts/", include(_of_a_climb)),
]
