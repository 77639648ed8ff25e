"""Long-term memory over HTTP."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
