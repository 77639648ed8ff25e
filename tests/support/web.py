"""The web on loopback: every search service, and any page. Its replies are made up, unless it is given recordings."""

import json
import textwrap
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
from xml.sax.saxutils import escape

PAPER_SERVICES = ("arxiv", "semantic_scholar", "openalex", "crossref")
WEB_SERVICES = ("searxng", "brave", "tavily")


@dataclass(frozen=True)
class Paper:
    id: str
    title: str
    abstract: str
    pages: tuple = ()
    doi: str = ""

    @property
    def url(self):
        return f"https://arxiv.org/abs/{self.id}"


WARMUP = Paper(
    "2401.00001",
    "Slow Starts: Warmup for Small Transformers",
    "We find that a short warmup lowers the final loss of small transformers.",
    ("We study how training begins.", "A warmup of 200 steps lowered validation loss by 0.03 in all five runs."),
    doi="10.5555/slow.starts",
)
BATCHES = Paper("2401.00002", "Batch Size Is Not All You Need", "Larger batches bring no gain beyond a critical size.")


@dataclass
class Visit:
    path: str
    query: dict
    headers: dict
    body: dict | None
    at: float


def answer(body=b"", status=200, content_type="application/json", **headers):
    body = body if isinstance(body, bytes | str) or callable(body) else json.dumps(body)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, {"Content-Type": content_type, **named}, body.encode() if isinstance(body, str) else body


def feed(*papers, total=None):
    entries = "".join(
        f"<entry><id>http://arxiv.org/abs/{paper.id}v1</id><title>{escape(paper.title)}</title>"
        f"<summary>{escape(paper.abstract)}</summary><published>2024-01-01</published><x:doi>{paper.doi}</x:doi></entry>"
        for paper in papers
    )
    spaces = 'xmlns:s="http://a9.com/-/spec/opensearch/1.1/" xmlns:x="http://arxiv.org/schemas/atom"'
    count = f"<s:totalResults>{len(papers) if total is None else total}</s:totalResults>"
    return answer(f'<feed xmlns="http://www.w3.org/2005/Atom" {spaces}>{count}{entries}</feed>', 200, "application/xml")


def pdf(title, pages, outline=None):
    """A real PDF, with a stamp up its first margin. `outline` maps headings to page numbers."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 4 0 R >>",
        "",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        "",
    ]
    page_ids = []
    for number, text in enumerate(pages):
        lines = [line for paragraph in text.split("\n") for line in textwrap.wrap(paragraph, 50)]
        drawn = "BT /F 10 Tf 12 TL 72 700 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        if number == 0:
            drawn = (
                f"BT /F 17 Tf 72 740 Td ({title}) Tj ET {drawn} BT /F 20 Tf 0 1 -1 0 30 300 Tm (Preprint 2024) Tj ET"
            )
        objects.append(f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream")
        fonts = "/Resources << /Font << /F 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] {fonts} /Contents {len(objects)} 0 R >>")
        page_ids.append(len(objects))
    objects[1] = f"<< /Type /Pages /Count {len(pages)} /Kids [{' '.join(f'{i} 0 R' for i in page_ids)}] >>"
    objects[3] = f"<< /First {len(objects) + 1} 0 R >>" if outline else "<< >>"
    for at, (heading, page) in enumerate((outline or {}).items(), 1):
        following = f"/Next {len(objects) + 2} 0 R" if at < len(outline) else ""
        objects.append(f"<< /Title ({heading}) /Parent 4 0 R /Dest [{page_ids[page - 1]} 0 R /Fit] {following} >>")
    file, offsets = "%PDF-1.4\n", []
    for number, content in enumerate(objects, 1):
        offsets.append(len(file))
        file += f"{number} 0 obj\n{content}\nendobj\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n" + "".join(f"{at:010} 00000 n \n" for at in offsets)
    return f"{file}{table}trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF".encode()


class FakeWeb:
    """It has an arXiv with two papers. Any other path is a 404 until it is given replies, of which the last repeats."""

    def __init__(self):
        self.visits, self.replies = [], {}
        self.serve("/arxiv/api/query", self._arxiv)
        self.serve(f"/arxiv/pdf/{WARMUP.id}", answer(pdf(WARMUP.title, WARMUP.pages), 200, "application/pdf"))
        for service in ("semantic_scholar/paper/search", "openalex/works"):
            self.serve(f"/{service}", answer({"total": 0, "results": []}))
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.server.handle_error = lambda *_: None  # The fetcher hangs up on what is too long or too slow.
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def environment(self, *web_services):
        """Variables that send every request here, with no pause between them."""
        found = {"AUTOLAB_READ_HOSTS": "127.0.0.1", "AUTOLAB_READ_PACE_S": "0"}
        for name in (*PAPER_SERVICES, *web_services):
            found |= {f"AUTOLAB_{name.upper()}_URL": f"{self.url}/{name}", f"AUTOLAB_{name.upper()}_PACE_S": "0"}
        return found | {f"AUTOLAB_{name.upper()}_KEY": f"{name}-key" for name in web_services if name != "searxng"}

    def serve(self, path, *replies):
        self.replies[path] = list(replies)
        return getattr(self, "url", "") + path

    def page(self, path, text):
        """Markdown, which needs no parser's process."""
        return self.serve(path, answer(text, 200, "text/markdown"))

    def asked(self, prefix):
        return [visit for visit in self.visits if visit.path.startswith(prefix)]

    def _arxiv(self, visit):
        wanted = visit.query.get("id_list")
        return feed(*(paper for paper in (WARMUP, BATCHES) if wanted is None or wanted.startswith(paper.id)))

    def _reply_to(self, visit):
        self.visits.append(visit)
        replies = self.replies.get(visit.path, [answer("Not here.", 404, "text/plain")])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return reply(visit) if callable(reply) else reply

    def _handler(self):
        web = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                parts, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                visit = Visit(
                    parts.path, dict(parse_qsl(parts.query)), headers, json.loads(sent or "null"), time.time()
                )
                status, headers, body = web._reply_to(visit)
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in body() if callable(body) else [body]:
                    self.wfile.write(chunk)

            def do_POST(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        return Handler
