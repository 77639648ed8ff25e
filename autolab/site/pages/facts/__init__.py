"""The pages of long-term facts."""

from django.urls import path

from autolab.site.pages.facts import document, listing, review, switches

urlpatterns = [
    path("account/memory/", listing.AccountFacts.as_view()),
    path("account/memory/review/", review.Review.as_view()),
    path("account/memory/import/", review.Import.as_view()),
    path("account/memory/settings/", switches.Settings.as_view()),
    path("climbs/<str:owner>/<slug:slug>/memory/facts/", listing.ClimbFacts.as_view()),
    path("memory/documents/<str:document>/", document.Facts.as_view()),
    path("memory/documents/<str:document>/history/", document.History.as_view()),
]
