from autolab.climbs.admin.base import register
from autolab.memory.models import Memory, PlannerRoom, Summary

register(Memory, "climb by created_at", "by climb", "title text")
register(Summary, "written_at", "climb", "text")
register(PlannerRoom, "climb", "climb", "climb__slug")
