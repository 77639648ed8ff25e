import gc

import django_stubs_ext
from django.apps import AppConfig

django_stubs_ext.monkeypatch()  # Django imports every app's configuration before any model.
gc.set_threshold(20_000)  # At the usual 700, a fifth of each process's start goes to collecting.


class SiteConfig(AppConfig):
    name = "autolab.site"
