"""Every source that a climb's jobs and memories cite."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
