"""Running a node or a pool in the foreground."""

import logging
import signal
from collections.abc import Callable
from typing import Protocol


class Service(Protocol):
    def drain(self) -> None: ...

    def abort(self) -> None: ...


def set_up_foreground(service: Service, while_draining: Callable[[], str]) -> None:
    """Set up logging and signal handlers. The first Ctrl-C drains the service. A second one, or SIGTERM, aborts it."""

    def on_first_interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: service.abort())
        if message := while_draining():
            logging.info(message)
        service.drain()

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    signal.signal(signal.SIGINT, on_first_interrupt)
    signal.signal(signal.SIGTERM, lambda *_: service.abort())
