"""The page of a person's memory settings."""

from typing import Any

from django.conf import settings

from autolab.climbs.core.api.base import validated
from autolab.memory.facts.actions import switching
from autolab.memory.facts.api.switches import SwitchesSerializer
from autolab.site.pages.facts.base import FactsPage

CHECKBOXES = ("use_memory", "learn", "review_everything", "include_sensitive")


class Settings(FactsPage):
    template, tab = "facts/settings.html", "settings"

    def context(self) -> dict[str, Any]:
        return {"typed": SwitchesSerializer(self.switches).data, "default_model": settings.MODEL}

    def do_save(self) -> None:
        checked = {name: name in self.request.POST for name in CHECKBOXES}
        given = checked | self.typed("idle_minutes", "noticing_model", "curating_model")
        switching.set_switches(self.user, **validated(SwitchesSerializer, given, partial=True))
        self.say("Saved.")
