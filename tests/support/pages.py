"""Reading pages and sending their forms, in this process and with no browser."""

import lxml.html
from django.test import Client


class Visitor:
    def __init__(self, user=None, home=""):
        """A path with no slash in front is under `home`."""
        self.client, self.home = Client(SERVER_NAME="localhost"), home
        if user:
            self.client.force_login(user)

    def _url(self, path):
        return path if path.startswith("/") else self.home + path

    def get(self, path="", **headers):
        return self.client.get(self._url(path), headers={name.replace("_", "-"): v for name, v in headers.items()})

    def page(self, path=""):
        response = self.get(path)
        assert response.status_code == 200, response.status_code
        return lxml.html.fromstring(response.text)

    def text(self, path="", of="main"):
        return words(self.page(path).get_element_by_id(of))

    def send(self, path, do, /, **fields):
        return self.client.post(self._url(path), {"do": do, **fields}, follow=True)

    def fill(self, path, do, /, page=None, **typed):
        """Send the form that has this button as a browser would, with these fields changed. None unticks a box."""
        (form, *_) = (self.page(path) if page is None else page).xpath(f"//form[.//button[@value='{do}']]")
        fields = dict(form.form_values()) | typed
        return self.send(path, do, **{name: value for name, value in fields.items() if value is not None})


def words(element):
    return " ".join(element.text_content().split())


def said(response, status=200):
    """The page that came back, as text."""
    text = words(lxml.html.fromstring(response.text).get_element_by_id("main"))
    assert response.status_code == status, text
    return text
