"""Two small jobs that are done inside a coding agent's sandbox.

This file is a program of its own, and uses only the standard library:

    inside.py tools PORT KEY_FILE          The MCP server that the agent starts. It relays to the real one, outside.
    inside.py listen FD PORTS COMMAND...   Listens on the sandbox's own loopback, passes the sockets out over FD, and
                                           executes COMMAND. Whoever holds them is then all that COMMAND can reach.
"""

import contextlib
import os
import signal
import socket
import sys
import threading
from pathlib import Path

CHUNK_BYTES = 65536


def relay_tools(port: int, key: bytes) -> None:
    connection = socket.create_connection(("127.0.0.1", port))

    def send() -> None:
        with contextlib.suppress(OSError):
            while data := os.read(0, CHUNK_BYTES):
                connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)

    connection.sendall(key + b"\n")
    threading.Thread(target=send, daemon=True).start()
    with contextlib.suppress(OSError):
        while data := connection.recv(CHUNK_BYTES):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


def listen(descriptor: int, ports: list[int], command: list[str]) -> None:
    listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
    with socket.socket(fileno=descriptor) as outside:
        socket.send_fds(outside, [b"."], [listener.fileno() for listener in listeners])
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    if sys.argv[1] == "tools":
        relay_tools(int(sys.argv[2]), Path(sys.argv[3]).read_bytes())
    else:
        listen(int(sys.argv[2]), list(map(int, sys.argv[3].split(","))), sys.argv[4:])
