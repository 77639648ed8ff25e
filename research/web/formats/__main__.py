"""Reads an HTML page or a PDF from standard input, and prints its Document as JSON."""

import contextlib
import json
import math
import resource
import sys
from dataclasses import asdict

MAX_MEMORY_BYTES = 2 * 1024**3


def main(kind: str, content_type: str, timeout_s: str) -> None:
    """The CPU time limit ends this process even if the worker that waits for it is killed."""
    for limit, most in ((resource.RLIMIT_AS, MAX_MEMORY_BYTES), (resource.RLIMIT_CPU, math.ceil(float(timeout_s)))):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))
    content = sys.stdin.buffer.read()
    if kind == "pdf":
        from autolab.research.web.formats.pdf import read_pdf

        json.dump(asdict(read_pdf(content)), sys.stdout)
    else:
        from autolab.research.web.formats.html import read_html

        json.dump(asdict(read_html(content, content_type)), sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
