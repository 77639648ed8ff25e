"""The pages of long-term memory."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
