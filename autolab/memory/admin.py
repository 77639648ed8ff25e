from autolab.climbs.admin import register_readable
from autolab.memory.models import Memory

register_readable(Memory, ["climb", "by", "created_at"], ["by", "climb"], ["title", "text"])
