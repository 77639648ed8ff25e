from django.apps import AppConfig


class FactsConfig(AppConfig):
    name = "autolab.memory.facts"

    def ready(self) -> None:
        from autolab.climbs.engine.actions import sweep

        sweep.register(f"{self.name}.actions.learning.start_passes")
