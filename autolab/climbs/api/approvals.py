"""Logging the CLI in through a browser."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
