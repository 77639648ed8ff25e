from django.apps import AppConfig

HANDLERS = {
    "plan": "agent.plan.plan",
    "code": "agent.code.code",
    "analyze": "agent.analyze.analyze",
    "stop_check": "agent.stop_check.check_stop_policy",
    "summarize": "agent.summarize.summarize",
    "tune": "tuner.tune.tune",
    "chat": "chat.answer.answer",
    "learn": "learning.learn.learn",
    "split": "deep.split.split",
    "research": "deep.researcher.research",
    "report": "deep.report.report",
}


class ResearchConfig(AppConfig):
    name = "autolab.research"

    def ready(self) -> None:
        from autolab.climbs.engine import worker
        from autolab.climbs.models import Step

        for kind, handler in HANDLERS.items():
            worker.register(Step.Kind(kind), f"{self.name}.{handler}")
