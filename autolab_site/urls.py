from django.contrib import admin
from django.urls import include, path

from autolab.climbs.core.api import git_http

handler404 = "autolab.site.middleware.not_found"
urlpatterns = [
    path("", include("autolab.site.pages.urls")),
    path("", include("autolab.site.sso.views")),
    path("", include("autolab.site.health")),
    path("", include("autolab.site.metrics")),
    path("", include("autolab.site.checkup.api")),
    path("admin/", admin.site.urls),
    path("api/v1/", include("autolab.climbs.urls")),
    path("api/v1/", include("autolab.memory.facts.api")),
    path("api/v1/climbs/<str:owner>/<slug:slug>/memories/import/", include("autolab.memory.api.old_results")),
    path("api/v1/climbs/<str:owner>/<slug:slug>/memories/", include("autolab.memory.api.memories")),
    path("api/v1/climbs/<str:owner>/<slug:slug>/", include("autolab.memory.api.chat")),
    path("api/v1/climbs/<str:owner>/<slug:slug>/sources/", include("autolab.memory.api.sources")),
    path("git/<str:owner>/<slug:slug>.git/<path:route>", git_http.serve),
]
