"""The product's settings, cut off from the developer's own installation and keys, and from the web."""

import atexit
import os
import shutil
import sys
import tempfile

for name in list(os.environ):
    if name.startswith(("AUTOLAB_", "ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_", "CELERY_")):
        del os.environ[name]
SCRATCH = tempfile.mkdtemp(prefix="autolab-tests-")
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)

# The processes that tests start inherit all of this.
os.environ |= {"AUTOLAB_HOME": SCRATCH, "XDG_CONFIG_HOME": SCRATCH}
os.environ |= {f"AUTOLAB_{service}_URL": "off" for service in ("ARXIV", "SEMANTIC_SCHOLAR", "OPENALEX", "CROSSREF")}
os.environ["AUTOLAB_READ_HOSTS"] = "off"
# Where bytecode is not kept, each of them would compile the whole product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

if os.environ.get("TEST_DATABASE") == "postgresql":
    os.environ["AUTOLAB_DATABASE_URL"] = "postgresql://autolab@127.0.0.1:1/postgres"  # conftest.py gives it its port.

from autolab.site.settings import *  # noqa: E402, F403

os.environ.pop("AUTOLAB_DATABASE_URL", None)

# Tests in this process do their steps themselves, and nothing reads the Celery messages.
CELERY_BROKER_URL, CELERY_BROKER_TRANSPORT, CELERY_BROKER_TRANSPORT_OPTIONS = "memory://localhost", "memory", {}
USER_REQUESTS_PER_MINUTE = None  # Tests ask as fast as they can, and reuse their users' ids.
WHITENOISE_AUTOREFRESH = True  # Otherwise every test client would first list all the static files.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
