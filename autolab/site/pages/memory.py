"""A climb's Memory page."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
