"""The server as a whole: settings, URLs, pages, the Celery app and the process launcher."""
