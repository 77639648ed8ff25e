from django import template

from autolab.site.sso import views

register = template.Library()
register.simple_tag(views.offered, name="sso_providers")
