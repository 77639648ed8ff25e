"""Pools of borrowed and rented machines."""

from django.urls import URLPattern

urlpatterns: list[URLPattern] = []
