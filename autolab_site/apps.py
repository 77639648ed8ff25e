import gc

import django_stubs_ext
from django.apps import AppConfig
from django.contrib import admin

from autolab.site.sso.providers import UNUSED_TABLES

django_stubs_ext.monkeypatch()  # Django imports every app's configuration before any model.
gc.set_threshold(20_000)  # At the default of 700, garbage collection takes a fifth of start-up time.


class SiteConfig(AppConfig):
    name = "autolab.site"

    def ready(self) -> None:
        """Take django-allauth's models, which have no tables, out of the admin."""
        for app in self.apps.get_app_configs() if self.apps else ():
            if app.label in UNUSED_TABLES:
                admin.site.unregister([model for model in app.get_models() if admin.site.is_registered(model)])
