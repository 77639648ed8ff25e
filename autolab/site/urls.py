from django.contrib import admin
from django.contrib.auth import views as auth_views
from django.urls import include, path

from autolab.climbs.api import git
from autolab.site import pages

urlpatterns = [
    path("", pages.climbs),
    path("climbs/<str:owner>/<slug:slug>/", pages.climb),
    path("healthz", pages.health),
    path("sign-in/", auth_views.LoginView.as_view(template_name="sign_in.html")),
    path("sign-in/<str:secret>/", pages.sign_in_by_link),
    path("sign-out/", auth_views.LogoutView.as_view(next_page="/sign-in/")),
    path("admin/", admin.site.urls),
    path("api/v1/", include("autolab.climbs.api.urls")),
    path("api/v1/climbs/<str:owner>/<slug:slug>/memories/", include("autolab.memory.api")),
    path("git/<str:owner>/<slug:slug>.git/<path:route>", git.serve),
]
