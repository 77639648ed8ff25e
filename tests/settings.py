"""The product's settings, cut off from the developer's own installation and keys."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("AUTOLAB_", "ANTHROPIC_", "OPENAI_", "GOOGLE_", "GEMINI_")):
        del os.environ[name]
_scratch = tempfile.mkdtemp(prefix="autolab-tests-")
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
os.environ |= {"AUTOLAB_HOME": _scratch, "XDG_CONFIG_HOME": _scratch}

from autolab.site.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
