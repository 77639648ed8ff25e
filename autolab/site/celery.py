"""The Celery app. Importing it makes it the current one, which `climbs.nudges` publishes through."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "autolab.site.settings")

app = Celery("autolab")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["autolab.climbs"])
app.set_default()
