"""A TCP relay to our own server on loopback, which a test can unplug."""

import contextlib
import select
import socket
import socketserver
import threading


class Cable(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.is_plugged_in = port, True
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, _):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as far:
            other = {near: far, far: near}
            while self.is_plugged_in:
                for end in select.select(list(other), [], [], 0.1)[0]:
                    if not (data := end.recv(65536)) or not self.is_plugged_in:
                        return
                    other[end].sendall(data)

    def close(self):
        self.shutdown()
        self.server_close()
