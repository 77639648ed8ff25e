"""Deep research, and References."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
