from django.apps import AppConfig


class MemoryConfig(AppConfig):
    name = "autolab.memory"
