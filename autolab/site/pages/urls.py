from django.contrib.auth import views as auth_views
from django.urls import include, path

from autolab.site.pages import chat, climbs, entrance, facts, jobs, memory, nodes, overview, research

_of_a_climb = [
    path("", overview.Overview.as_view()),
    path("card/", climbs.Card.as_view()),
    path("jobs/", jobs.Jobs.as_view()),
    path("jobs/new/", jobs.NewJob.as_view()),
    path("nodes/", nodes.Nodes.as_view()),
]
urlpatterns = [
    path("", climbs.Climbs.as_view()),
    path("climbs/<str:owner>/<slug:slug>/", include(_of_a_climb)),
    path("sign-in/", auth_views.LoginView.as_view(template_name="sign_in.html")),
    path("sign-in/<str:secret>/", entrance.sign_in_by_link),
    path("sign-out/", auth_views.LogoutView.as_view(next_page="/sign-in/")),
    *chat.urlpatterns,
    *facts.urlpatterns,
    *memory.urlpatterns,
    *research.urlpatterns,
]
