from django.apps import AppConfig


class ClimbsConfig(AppConfig):
    name = "autolab.climbs"

    def ready(self) -> None:
        from autolab.climbs.engine import worker
        from autolab.climbs.engine.actions import sweep
        from autolab.climbs.models import Step

        worker.register(Step.Kind.ADVANCE, "autolab.climbs.engine.actions.advance.advance")
        worker.register(Step.Kind.NOTIFY, "autolab.climbs.steps.actions.delivery.deliver")
        sweep.register("autolab.climbs.fleet.actions.node_health.check_again")
        sweep.register("autolab.climbs.fleet.actions.commands.end_abandoned")
        sweep.register("autolab.climbs.fleet.actions.machines.reconcile_all")
