"""Making every form safe to send twice, as a double click or a reload does.

A form's one-time key is its CSRF token, which Django masks afresh each time that a page is drawn, and which no form can
leave out. The first send of a key with given fields inserts a row, under a unique constraint. A second send finds the
row, waits for the first to finish, and gets its reply.

After a double click the browser shows only the second reply, so that must repeat a secret that is shown once. The
reply is therefore kept for a minute, encrypted under a key that is derived from the form and is not stored.
"""

import base64
import hashlib
import json
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone

from autolab.common.errors import Refused
from autolab.site.models import SentForm

KEY_FIELD = "csrfmiddlewaretoken"
KEEP_REPLY = timedelta(minutes=1)
KEEP_KEY = timedelta(days=30)
WAIT_S = 30
ALREADY_SENT = "That form had already been sent, so nothing was done again."

Notices = list[tuple[int, str]]
"""What a page told the person: each message's level and text."""


def once(request: HttpRequest, act: Callable[[], HttpResponseBase], notices: Notices) -> HttpResponseBase:
    """Call `act`, which adds to `notices`, unless this same form was sent before. Then answer as it was answered."""
    if KEY_FIELD not in request.POST:
        return act()  # A script, which sends the token in a header.
    fingerprint = _fingerprint(request)
    digest, cipher = hashlib.sha256(fingerprint).hexdigest(), Fernet(base64.urlsafe_b64encode(fingerprint))
    sent = _claim(digest, request.POST.get("do", "")[:40])
    if sent.is_done:
        return _repeat(request, sent, cipher)
    row = SentForm.objects.filter(pk=sent.pk)
    try:
        response = act()
    except Exception:
        row.delete()
        raise
    if not isinstance(response, HttpResponse) or response.status_code >= 400 or "Content-Disposition" in response:
        row.delete()  # A refused form and a download make nothing, and may be sent again.
        return response
    location = response.get("Location", "")
    reply = json.dumps({"html": response.text, "notices": notices}).encode()
    destination = "" if location == request.get_full_path() else location
    row.update(is_done=True, at=timezone.now(), destination=destination, ciphertext=cipher.encrypt(reply).decode())
    return response


def _fingerprint(request: HttpRequest) -> bytes:
    """One page can have many forms, which share its key, so the fields and files count too."""
    fields = [request.user.pk, request.path, sorted(request.POST.lists())]
    fingerprint = hashlib.sha256(json.dumps(fields).encode())
    for name in sorted(request.FILES):
        for file in request.FILES.getlist(name):
            for chunk in file.chunks():
                fingerprint.update(chunk)
            file.seek(0)
    return fingerprint.digest()


def _claim(digest: str, action: str) -> SentForm:
    """A new row, or that of an earlier send once it is done. An earlier send that is refused gives its row up."""
    now, deadline = timezone.now(), time.monotonic() + WAIT_S
    SentForm.objects.filter(at__lt=now - KEEP_KEY).delete()
    SentForm.objects.filter(at__lt=now - KEEP_REPLY).exclude(ciphertext="").update(ciphertext="")
    while True:
        sent, is_new = SentForm.objects.get_or_create(digest=digest, defaults={"action": action})
        if is_new or sent.is_done:
            return sent
        if time.monotonic() > deadline:
            raise Refused("This form was already sent, and has no answer yet. See if it worked before you try again.")
        time.sleep(0.1)


def _repeat(request: HttpRequest, sent: SentForm, cipher: Fernet) -> HttpResponse:
    reply: dict[str, Any] = {"html": "", "notices": [(messages.WARNING, ALREADY_SENT)]}
    if sent.ciphertext:
        reply = json.loads(cipher.decrypt(sent.ciphertext))
    if reply["html"]:
        return HttpResponse(reply["html"])
    for level, text in reply["notices"]:
        messages.add_message(request, level, text)
    return HttpResponseRedirect(sent.destination or request.get_full_path(), status=303)
