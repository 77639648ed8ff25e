"""Django and Celery settings. Everything that differs between installations comes from the environment."""

import os
import secrets
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import django_stubs_ext

from autolab import __version__
from autolab.common.home import server_home

django_stubs_ext.monkeypatch()

DATA_DIR = server_home()
SECRET_KEY_FILE = DATA_DIR / "secret_key"
# `autolab server` writes the key. Commands that only inspect the code can do with a passing one.
SECRET_KEY = SECRET_KEY_FILE.read_text().strip() if SECRET_KEY_FILE.exists() else secrets.token_urlsafe(50)

PUBLIC_URL = os.environ.get("AUTOLAB_PUBLIC_URL", "").rstrip("/")
MODEL = os.environ.get("AUTOLAB_MODEL", "").strip()
SMALL_MODEL = os.environ.get("AUTOLAB_SMALL_MODEL", "").strip()
MODEL_TOOLS = os.environ.get("AUTOLAB_MODEL_TOOLS", "on") != "off"
MODEL_URL = os.environ.get("AUTOLAB_MODEL_URL", "").strip()

RUN_LEASE_S = float(os.environ.get("AUTOLAB_LEASE_S", "60"))
STEP_LEASE_S = RUN_LEASE_S / 2
HEARTBEAT_S = min(2.0, RUN_LEASE_S / 6)
SWEEP_S = min(5.0, RUN_LEASE_S / 6)

_LOOPBACK = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS = [*_LOOPBACK, urlsplit(PUBLIC_URL).hostname or ""]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
else:
    ALLOWED_HOSTS = ["*"] if os.environ.get("AUTOLAB_ANY_HOST") else _LOOPBACK
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "autolab.climbs",
    "autolab.memory",
    "autolab.memory.facts",
    "autolab.research",
    "autolab.site",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "autolab.site.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
TIME_ZONE = "UTC"
USE_I18N = False

AUTH_USER_MODEL = "climbs.User"
AUTH_PASSWORD_VALIDATORS = [{"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"}]
LOGIN_URL = "/sign-in/"
LOGIN_REDIRECT_URL = "/"


def _database() -> dict[str, Any]:
    url = os.environ.get("AUTOLAB_DATABASE_URL")
    database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "autolab.sqlite3"}
    if url:
        database = dict(dj_database_url.parse(url))
    if "sqlite" not in database["ENGINE"]:
        return database | {"OPTIONS": {"pool": {"min_size": 1, "max_size": 72}, **database.get("OPTIONS", {})}}
    # A deferred transaction that reads and then writes fails at once under load, instead of waiting its turn.
    options = {"transaction_mode": "IMMEDIATE", "timeout": 30}
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
    return database | {"CONN_MAX_AGE": None, "OPTIONS": {**options, "init_command": pragmas}}


DATABASES = {"default": _database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024**2

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "autolab.climbs.api.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["autolab.climbs.api.authentication.IsPerson"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "DEFAULT_THROTTLE_RATES": {"sign_in": "10/minute"},
    "EXCEPTION_HANDLER": "autolab.climbs.api.errors.handle",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "AutoLab",
    "VERSION": __version__,
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_PERMISSIONS": ["autolab.climbs.api.authentication.IsPerson"],
    "ENUM_NAME_OVERRIDES": {
        "ClimbStatus": "autolab.climbs.models.Climb.Status",
        "JobStatus": "autolab.climbs.models.Job.Status",
        "MessageBy": "autolab.climbs.models.Message.By",
        "MemoryBy": "autolab.memory.models.Memory.By",
        "RunStatus": "autolab.climbs.models.Run.Status",
    },
}

if _redis_url := os.environ.get("AUTOLAB_REDIS_URL"):
    CELERY_BROKER_URL = _redis_url
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {"socket_timeout": 10, "socket_connect_timeout": 10}
else:
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT = "autolab.site.transport:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        **dict.fromkeys(["data_folder_in", "data_folder_out"], str(DATA_DIR / "broker" / "messages")),
        "control_folder": str(DATA_DIR / "broker" / "control"),
        "polling_interval": 0.05,
    }
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "quick"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_BEAT_SCHEDULE = {"sweep": {"task": "sweep", "schedule": SWEEP_S}}
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
