"""Running the server's processes, restarting any that dies, and stopping them all on a signal."""

import contextlib
import errno
import ipaddress
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass

from autolab.common import children
from autolab.common.errors import Refused
from autolab.common.home import lock_folder, server_home

GRACE_S = 4
HEALTHY_AFTER_S = 30
MAX_RESTART_DELAY_S = 30
# To save memory: no BLAS or OpenMP thread pools, few malloc arenas, and no Django checks in the workers.
_LOW_MEMORY_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "2",
    "CELERY_SKIP_CHECKS": "1",
}


@dataclass
class Service:
    name: str
    command: list[str]
    descriptors: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    delay_s: float = 0
    due_at: float = 0

    def keep_alive(self) -> None:
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            print(f"The {self.name} exited with status {self.process.returncode}. Restarting it.", file=sys.stderr)
            children.stop([self.process], grace_s=0)
            was_healthy = now - self.started_at > HEALTHY_AFTER_S
            self.delay_s = 0.5 if was_healthy else min(2 * self.delay_s + 0.5, MAX_RESTART_DELAY_S)
            self.process, self.due_at = None, now + self.delay_s
        if self.process is None and now >= self.due_at:
            self.process = children.spawn(
                self.command, pass_fds=self.descriptors, stdout=subprocess.DEVNULL, cwd=server_home()
            )
            self.started_at = now


def launch(host: str, port: int, only: str | None) -> None:
    listener = _listen(host, port) if only in (None, "web") else None
    taken = f"A server is already running on {server_home()}. Stop it, or set another AUTOLAB_HOME."
    with contextlib.nullcontext() if only else lock_folder(server_home(), "server", taken):
        url = _local_url(listener) if listener else ""
        if listener and not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            os.environ["AUTOLAB_ANY_HOST"] = "1"
        os.environ.update(_LOW_MEMORY_ENVIRONMENT | os.environ)
        _allow_many_connections()
        _supervise(_services(listener, only), url)


def _allow_many_connections() -> None:
    """Each node holds a few, and the usual limit is 1,024 open files. macOS may refuse a higher one."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65536 if most == resource.RLIM_INFINITY else min(most, 65536)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))


def _listen(host: str, port: int) -> socket.socket:
    """The launcher holds the socket, so that requests queue while the web process restarts."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refused(f"Port {port} is taken. Stop what is using it, or choose another with --port.") from error
        raise Refused(f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port.") from error


def _local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _services(listener: socket.socket | None, only: str | None) -> list[Service]:
    services = []
    if listener:
        options = ["--worker-class=asgi", "--asgi-lifespan=off", "--no-control-socket", "--log-level=warning"]
        options += ["--graceful-timeout=1", "--keep-alive=75", "--worker-connections=65536"]
        web = children.python_module("gunicorn", f"--bind=fd://{listener.fileno()}", *options)
        services.append(Service("web server", [*web, "autolab.site.asgi:application"], (listener.fileno(),)))
    if only in (None, "worker"):
        services += [_worker("quick", threads=4), _worker("thinking", threads=42)]
    if only in (None, "beat"):
        services.append(Service("beat", _celery("beat", "beat")))
    return services


def _worker(queue: str, threads: int) -> Service:
    options = [
        f"--queues={queue}",
        f"--hostname={queue}-{os.getpid()}@%h",
        "--pool=threads",
        f"--concurrency={threads}",
    ]
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    return Service(f"{queue} worker", _celery("celery", "worker", *options, *quiet))


def _celery(app: str, *args: str) -> list[str]:
    return children.python_module("celery", f"--app=autolab.site.{app}", "--quiet", *args)


def _supervise(services: list[Service], url: str) -> None:
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop_signal != signal.SIGHUP or signal.getsignal(stop_signal) != signal.SIG_IGN:  # As under nohup.
            signal.signal(stop_signal, signal.default_int_handler)
    try:
        # In a process of its own, so that this one need not keep Django in memory.
        if subprocess.run(children.python_module("autolab.site", "prepare", url)).returncode:
            sys.exit(1)
        print(f"AutoLab is serving at {url}, from {server_home()}." if url else "AutoLab is running.", flush=True)
        while True:
            for service in services:
                service.keep_alive()
            time.sleep(0.2)
    except KeyboardInterrupt:
        pass
    finally:
        for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop_signal, signal.SIG_IGN)
        children.stop([service.process for service in services if service.process], GRACE_S)
