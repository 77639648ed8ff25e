from django.apps import AppConfig


class ClimbsConfig(AppConfig):
    name = "autolab.climbs"
