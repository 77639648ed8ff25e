from django.apps import AppConfig


class ResearchConfig(AppConfig):
    name = "autolab.research"

    def ready(self) -> None:
        from autolab.climbs import worker
        from autolab.climbs.models import Step

        worker.register(Step.Kind.PLAN, "autolab.research.agent.plan.plan")
        worker.register(Step.Kind.CODE, "autolab.research.agent.code.code")
        worker.register(Step.Kind.ANALYZE, "autolab.research.agent.analyze.analyze")
        worker.register(Step.Kind.STOP_CHECK, "autolab.research.agent.stop_check.check_stop_policy")
        worker.register(Step.Kind.CHAT, "autolab.research.chat.answer.answer")
        worker.register(Step.Kind.TUNE, "autolab.research.tuner.tune.tune")
