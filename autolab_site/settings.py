"""Django and Celery settings. Everything that differs between installations comes from the environment."""

import os
import secrets
from typing import Any
from urllib.parse import urlsplit

from autolab import __version__
from autolab.common.home import server_home
from autolab.site import environment
from autolab.site.sso import providers

DATA_DIR = server_home()
SECRET_KEY_FILE = DATA_DIR / "secret_key"
# `autolab server` saves the key at its first start. Commands that only inspect the code use a temporary one.
SECRET_KEY = SECRET_KEY_FILE.read_text().strip() if SECRET_KEY_FILE.exists() else secrets.token_urlsafe(50)

PUBLIC_URL = environment.public_url()
TRUSTED_PROXIES = environment.trusted_proxies()
PROXY_RESOLVES = environment.switch("AUTOLAB_PROXY_RESOLVES")
MODEL = os.environ.get("AUTOLAB_MODEL", "").strip()
SMALL_MODEL = os.environ.get("AUTOLAB_SMALL_MODEL", "").strip()
MODEL_TOOLS = os.environ.get("AUTOLAB_MODEL_TOOLS", "on") != "off"
MODEL_URL = os.environ.get("AUTOLAB_MODEL_URL", "").strip()

USER_REQUESTS_PER_MINUTE = environment.limit("AUTOLAB_USER_REQUESTS_PER_MINUTE", 1800, 60, "requests")
USER_STORAGE_GB = environment.limit("AUTOLAB_USER_STORAGE_GB", 200, 0.001, "gigabytes")
NEW_USER_CREDIT_USD = environment.limit("AUTOLAB_NEW_USER_CREDIT_USD", None, 0, "dollars")
EXPIRE_AFTER_DAYS = environment.limit("AUTOLAB_EXPIRE_AFTER_DAYS", None, 1, "days")
METRICS_TOKEN = environment.metrics_token()

RUN_LEASE_S = environment.lease_s()
STEP_LEASE_S = STALLED_AFTER_S = RUN_LEASE_S / 2
AGENT_TIMEOUT_S = environment.seconds("AUTOLAB_AGENT_TIMEOUT_S", 1800)
HEARTBEAT_S = min(2.0, RUN_LEASE_S / 6)
SWEEP_S = min(5.0, RUN_LEASE_S / 6)

_LOOPBACK = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS = [*_LOOPBACK, urlsplit(PUBLIC_URL).hostname or ""]
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
else:
    ALLOWED_HOSTS = ["*"] if os.environ.get("AUTOLAB_ANY_HOST") else _LOOPBACK
if PUBLIC_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    # The server's own machine reaches these over loopback, and a redirect cannot protect a token already sent.
    SECURE_REDIRECT_EXEMPT = [r"^api/", r"^git/", r"^healthz$", r"^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and preloading, are for whoever owns the domain to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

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
    "autolab.site.metrics.time_requests",
    "autolab.site.pages.csp.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "autolab.site.rate_limit.RateLimitMiddleware",
    "autolab.site.middleware.RequestLimitsMiddleware",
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
AUTHENTICATION_BACKENDS = ["autolab.site.sign_in.LimitedBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "autolab.climbs.accounts.passwords.LengthWithoutSpacesValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
LOGIN_URL = "/sign-in/"
LOGIN_REDIRECT_URL = "/"

SSO_PROVIDERS = providers.from_environment()
SSO_IS_ON = bool(SSO_PROVIDERS) and providers.is_installed()
if SSO_IS_ON:
    INSTALLED_APPS += providers.APPS
    MIDDLEWARE += ["allauth.account.middleware.AccountMiddleware"]
    MIGRATION_MODULES = dict.fromkeys(providers.UNUSED_TABLES)
    SOCIALACCOUNT_ADAPTER = "autolab.site.sso.protocol.Adapter"
    SOCIALACCOUNT_QUERY_EMAIL = False
    if (_github := SSO_PROVIDERS.get(providers.GITHUB)) and _github.url != providers.GITHUB_COM:
        SOCIALACCOUNT_PROVIDERS = {"github": {"GITHUB_URL": _github.url}}

DATABASES = {"default": environment.database(DATA_DIR / "autolab.sqlite3")}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024**2

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "autolab.climbs.core.api.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["autolab.climbs.core.api.authentication.IsPerson"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["autolab.climbs.core.api.parsing.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "autolab.climbs.core.api.errors.handle",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "AutoLab",
    "VERSION": __version__,
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_PERMISSIONS": ["autolab.climbs.core.api.authentication.IsPerson"],
    "ENUM_NAME_OVERRIDES": {
        "ClimbStatus": "autolab.climbs.models.Climb.Status",
        "JobStatus": "autolab.climbs.models.Job.Status",
        "MessageBy": "autolab.climbs.models.Message.By",
        "MemoryBy": "autolab.memory.models.Memory.By",
        "RunEnding": "autolab.climbs.models.runs.ENDINGS",
        "CommandEnding": "autolab.climbs.models.commands.ENDINGS",
        "SessionEnding": "autolab.climbs.models.agent_sessions.ENDINGS",
        "RunStatus": "autolab.climbs.models.Run.Status",
    },
}

if _redis_url := environment.redis_url():
    CELERY_BROKER_URL = _redis_url
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
        "socket_timeout": 10,
        "socket_connect_timeout": 10,
        "socket_keepalive": True,
    }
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
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True  # Cancels none of our tasks, and silences a warning.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_BEAT_SCHEDULE = {
    "sweep": {"task": "sweep", "schedule": SWEEP_S},
    "storage": {"task": "storage", "schedule": 6 * SWEEP_S},
}
CELERY_BEAT_SCHEDULER = "autolab.site.beat:Scheduler"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {"repeats": {"()": "autolab.site.log_filters.OnceAMinute"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["repeats"]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
