"""The Celery app. Importing it makes it the current one, which `climbs.nudges` publishes through."""

import os
import warnings

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "autolab.site.settings")
# Its concern is pickled messages, and ours are JSON that hold only a row's id.
warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")

app = Celery("autolab")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["autolab.climbs"])
app.set_default()
