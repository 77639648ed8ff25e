from autolab.site.settings import *  # noqa: F403
from autolab.site.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.support.faults"]
