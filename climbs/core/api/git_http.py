"""Git's smart HTTP protocol, for fetching only."""

import subprocess
import tempfile
import zlib
from collections.abc import Iterator

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.views.decorators.csrf import csrf_exempt

from autolab.climbs.core import access
from autolab.climbs.core.api.authentication import token_from_header
from autolab.climbs.core.errors import Missing
from autolab.climbs.git.repository import Repository

MAX_REQUEST_BYTES = 8 * 1024**2
_SERVICE = "git-upload-pack"


@csrf_exempt
def serve(request: HttpRequest, owner: str, slug: str, route: str) -> HttpResponseBase:
    token = token_from_header(request.headers.get("Authorization", ""))
    if token is None:
        challenge = {"WWW-Authenticate": 'Basic realm="AutoLab"'}
        return _refuse(401, "Give an AutoLab token as the password.", challenge)
    try:
        project = f"{owner}/{slug}"
        climb = access.climb_for_node(token.node, project) if token.node else access.climb_for(token.user, project)
    except Missing as error:
        return _refuse(404, str(error))
    version = 2 if "version=2" in request.headers.get("Git-Protocol", "") else 0
    if (request.method, route, request.GET.get("service")) == ("GET", "info/refs", _SERVICE):
        return _advertise(climb.repository, version)
    if (request.method, route) == ("POST", _SERVICE):
        return _send_pack(request, climb.repository, version)
    return _refuse(403, "This repository is read-only. Send code with `autolab submit`.")


def _refuse(status: int, text: str, headers: dict[str, str] | None = None) -> HttpResponse:
    return HttpResponse(f"{text}\n", status=status, content_type="text/plain", headers=headers)


def _advertise(repository: Repository, version: int) -> HttpResponse:
    greeting = b"" if version == 2 else b"001e# service=git-upload-pack\n0000"
    refs = b"".join(_upload_pack(repository, version, b"", "--advertise-refs"))
    return HttpResponse(greeting + refs, content_type=f"application/x-{_SERVICE}-advertisement")


def _send_pack(request: HttpRequest, repository: Repository, version: int) -> HttpResponseBase:
    wants = request.body
    if request.headers.get("Content-Encoding") == "gzip":
        try:
            wants = zlib.decompressobj(wbits=31).decompress(wants, MAX_REQUEST_BYTES)
        except zlib.error:
            return _refuse(400, "The request is not valid gzip.")
    pack = _upload_pack(repository, version, wants)
    return StreamingHttpResponse(pack, content_type=f"application/x-{_SERVICE}-result")


def _upload_pack(repository: Repository, version: int, wants: bytes, *options: str) -> Iterator[bytes]:
    command = ["git", "-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", "--stateless-rpc", *options, "."]
    env = repository.environment() | {"GIT_PROTOCOL": f"version={version}"}
    # Pass stdin as a file. With a pipe, git could block on its full stdout while we are still writing to its stdin.
    with tempfile.TemporaryFile() as stdin:
        stdin.write(wants)
        stdin.seek(0)
        with subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=repository.path, env=env
        ) as git:
            assert git.stdout
            while chunk := git.stdout.read(256 * 1024):
                yield chunk
