from autolab.climbs.admin.base import register
from autolab.site.models import SignInAttempt

register(SignInAttempt, "at", "at", "address")
