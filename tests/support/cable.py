"""A TCP relay to our own server on loopback, which a test can unplug, slow down or close to git."""

import contextlib
import select
import socket
import socketserver
import threading
import time


class Cable(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.is_plugged_in, self.carries_git, self.bytes_per_s = port, True, True, None
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._free_at, self._lock = 0.0, threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, _):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            other = {near: far, far: near}
            while self.is_plugged_in:
                for end in select.select(list(other), [], [], 0.1)[0]:
                    if not (data := end.recv(4096 if self.bytes_per_s else 65536)) or not self.is_plugged_in:
                        return
                    if not self.carries_git and data.startswith((b"GET /git/", b"POST /git/")):
                        return
                    self._wait_for_room(len(data))
                    other[end].sendall(data)

    def _wait_for_room(self, size):
        """All connections share the one rate."""
        if rate := self.bytes_per_s:
            with self._lock:
                self._free_at = free_at = max(self._free_at, time.monotonic()) + size / rate
            time.sleep(max(0, free_at - time.monotonic()))

    def close(self):
        self.is_plugged_in = False
        self.shutdown()
        self.server_close()
