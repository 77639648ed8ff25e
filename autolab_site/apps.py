import gc

import django_stubs_ext
from django.apps import AppConfig

django_stubs_ext.monkeypatch()  # Django imports every app's configuration before any model.
gc.set_threshold(20_000)  # At the default of 700, garbage collection takes a fifth of start-up time.


class SiteConfig(AppConfig):
    name = "autolab.site"
