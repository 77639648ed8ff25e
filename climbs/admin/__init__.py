"""The Django admin. It shows every model, and changes rows only through the same actions as the API."""

from django.contrib import admin
from django.contrib.auth.models import Group

from autolab.climbs.admin import controls, records  # noqa: F401

admin.site.site_header = admin.site.site_title = "AutoLab"
admin.site.disable_action("delete_selected")
admin.site.unregister(Group)
