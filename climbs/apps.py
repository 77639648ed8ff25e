from django.apps import AppConfig


class ClimbsConfig(AppConfig):
    name = "autolab.climbs"

    def ready(self) -> None:
        from autolab.climbs import worker
        from autolab.climbs.actions import sweep
        from autolab.climbs.models import Step

        worker.register(Step.Kind.ADVANCE, "autolab.climbs.actions.advance.advance")
        worker.register(Step.Kind.NOTIFY, "autolab.climbs.actions.delivery.deliver")
        sweep.register("autolab.climbs.actions.node_health.check_again")
        sweep.register("autolab.climbs.actions.machines.tend_all")
