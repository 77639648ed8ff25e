from django.contrib.auth import views as auth_views
from django.urls import path

from autolab.site.pages import chat, climbs, facts, memory, research

urlpatterns = [
    path("", climbs.climbs),
    path("climbs/<str:owner>/<slug:slug>/", climbs.Overview.as_view()),
    path("sign-in/", auth_views.LoginView.as_view(template_name="sign_in.html")),
    path("sign-in/<str:secret>/", climbs.sign_in_by_link),
    path("sign-out/", auth_views.LogoutView.as_view(next_page="/sign-in/")),
    *chat.urlpatterns,
    *facts.urlpatterns,
    *memory.urlpatterns,
    *research.urlpatterns,
]
