from autolab.climbs.admin.base import register
from autolab.site.models import SentForm, SignInAttempt

register(SignInAttempt, "at", "at", "address")
register(SentForm, "at is_done", "at", "action", hidden="destination")
