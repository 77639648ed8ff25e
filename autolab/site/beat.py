"""Beat's Celery app. It only sends a message now and then, so it does without Django and its memory."""

import os

from celery import Celery

os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # Or Celery would set Django up.

app = Celery("autolab")
app.config_from_object("autolab.site.settings", namespace="CELERY")
