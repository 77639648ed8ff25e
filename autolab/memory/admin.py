from autolab.climbs.admin import register_readable
from autolab.memory.models import Memory, Room, Summary

register_readable(Memory, ["climb", "by", "created_at"], ["by", "climb"], ["title", "text"])
register_readable(Summary, ["written_at"], ["climb"], ["text"])
register_readable(Room, ["climb"], ["climb"], ["climb__slug"])
