"""A scripted model behind real HTTP on loopback. It speaks each provider's protocol."""

import copy
import itertools
import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_streams

PROVIDERS = {
    "anthropic:claude-haiku-4-5": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "authorization", "/v1/messages"),
    "openai:gpt-4o": ("OPENAI_BASE_URL", "OPENAI_API_KEY", "authorization", "/responses"),
    "google:gemini-3.5-flash": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "x-goog-api-key", "GenerateContent"),
}

EVENTS = {"Content-Type": "text/event-stream"}
MARKS = {
    "propose_experiments": "plan",
    "submit_analysis": "analyze",
    "give_up": "code",
    "judge_stop": "stop",
    "write_summary": "summarize",
    "split_question": "split",
    "submit_findings": "research",
    "write_report": "report",
    "note_facts": "notice",
    "file_facts": "curate",
}
"""The tool by which each role's requests are known."""


@dataclass
class Say:
    """A reply. A call is (name, arguments), and arguments that are a string are sent as they are."""

    calls: list = field(default_factory=list)
    text: str = ""
    finish_reason: str = ""
    pause: Callable | None = None
    """In a stream, it is called once the first word has been sent."""
    input_tokens: int = 0
    """What a local server says that it read. By default it is the whole request."""


@dataclass
class Raw:
    status: int
    body: bytes | dict | Iterator
    headers: dict = field(default_factory=dict)


def call(tool, /, **arguments):
    return tool, arguments


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every string in the request, whatever the protocol."""
        return "\n".join(_strings(self.body))

    @property
    def role(self):
        tools = json.dumps([self.body.get(key) for key in ("tools", "toolConfig", "response_format")])
        return next((role for mark, role in MARKS.items() if mark in tools), "chat")

    @property
    def is_streamed(self):
        return bool(self.body.get("stream")) or "stream" in self.path

    @property
    def last(self):
        return self.body["messages"][-1]["content"]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


class ScriptedModel:
    """Each role answers from its queue of replies, and then from its function, if it has one."""

    def __init__(self):
        self.requests, self.queues, self.ids = [], {}, itertools.count(1)
        self.functions = {"analyze": lambda _: [call("submit_analysis", explanation="The curve is as expected.")]}
        self.streams, self.closed = True, threading.Event()
        self.functions["notice"] = [call("note_facts")]
        self.functions["summarize"] = [call("write_summary")]
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = model.answer(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
                payload = json.dumps(reply.body).encode() if isinstance(reply.body, dict | list) else reply.body
                self.send_response(reply.status)
                for name, value in {"Content-Type": "application/json", **reply.headers}.items():
                    self.send_header(name, value)
                if isinstance(payload, bytes):
                    self.send_header("Content-Length", str(len(payload)))
                self.end_headers()
                for piece in [payload] if isinstance(payload, bytes) else payload:
                    self.wfile.write(piece)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # Tests kill workers in the middle of a request.
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closed.set()
        self.server.shutdown()
        self.server.server_close()

    def will(self, role, *replies):
        self.queues.setdefault(role, []).extend(replies)

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    def answer(self, request):
        self.requests.append(request)
        if queue := self.queues.get(request.role):
            reply = queue.pop(0)
        else:
            reply = self.functions.get(request.role, Raw(503, {"error": {"message": "Nothing is scripted."}}))
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Raw):
            return _as_asked(request, reply) if self.streams else reply
        say = reply if isinstance(reply, Say) else Say(reply)
        calls = [(f"call_{next(self.ids)}", name, arguments) for name, arguments in say.calls]
        spell = _protocol(request)
        if "response_format" in request.body and calls:
            say, calls = Say(text=json.dumps({"call": {"tool": calls[0][1], "arguments": calls[0][2]}})), []
        body = spell(say, calls, request.body.get("model"))
        if spell is _chat:
            tokens = max(1000, len(request.text) // 4) | 8  # Never by chance just where Ollama cuts a prompt.
            body["usage"]["prompt_tokens"] = say.input_tokens or tokens
        if spell is _chat and request.body.get("stream") and self.streams:
            return Raw(200, model_streams.chat(body, say.pause), EVENTS)
        return _as_asked(request, Raw(200, body)) if self.streams else Raw(200, body)


def _as_asked(request, reply):
    """A whole reply, scripted or recorded, as a stream where the request asks for one."""
    is_whole = reply.status == 200 and not reply.headers and isinstance(reply.body, dict | bytes)
    if not is_whole or not request.is_streamed or (protocol := _protocol(request)) is _chat:
        return reply
    body = reply.body if isinstance(reply.body, dict) else json.loads(reply.body)
    if protocol is _google:
        return Raw(200, model_streams.event(body), EVENTS)
    streams = {
        _anthropic: model_streams.anthropic,
        _responses: model_streams.responses,
        _bedrock: model_streams.bedrock,
    }
    return Raw(200, b"".join(streams[protocol](copy.deepcopy(body))), EVENTS)


def _protocol(request):
    marks = {
        "/messages": _anthropic,
        "awPredict": _anthropic,
        "/responses": _responses,
        "enerateContent": _google,
        "/converse": _bedrock,
    }
    return next((protocol for mark, protocol in marks.items() if mark in request.path), _chat)


def _as_json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _chat(say, calls, model):
    spelled = [{"id": i, "type": "function", "function": {"name": n, "arguments": _as_json(a)}} for i, n, a in calls]
    message = {"role": "assistant", "content": say.text or None} | ({"tool_calls": spelled} if calls else {})
    finish_reason = say.finish_reason or ("tool_calls" if calls else "stop")
    choices = [{"index": 0, "message": message, "finish_reason": finish_reason}]
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    reply = {"id": "r", "object": "chat.completion", "created": 1, "model": model, "choices": choices, "usage": usage}
    return reply | {"provider": "scripted"}  # As OpenRouter adds.


def _anthropic(say, calls, model):
    content = [{"type": "tool_use", "id": i, "name": name, "input": arguments} for i, name, arguments in calls]
    content = content or [{"type": "text", "text": say.text}]
    message = {"id": "r", "type": "message", "role": "assistant", "model": model or "m", "content": content}
    return message | {
        "stop_reason": say.finish_reason or "tool_use",
        "usage": {"input_tokens": 1000, "output_tokens": 100},
    }


def _responses(say, calls, model):
    output = [
        {"type": "function_call", "id": f"fc_{i}", "call_id": i, "name": n, "arguments": _as_json(a)}
        for i, n, a in calls
    ]
    usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
    response = {"id": "r", "object": "response", "created_at": 1, "status": "completed", "model": model}
    return response | {"output": output, "usage": usage}


def _google(say, calls, _):
    parts = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in calls]
    parts = parts or [{"text": say.text}]
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100}
    candidates = [{"content": {"role": "model", "parts": parts}, "finishReason": say.finish_reason or "STOP"}]
    return {"candidates": candidates, "usageMetadata": usage, "modelVersion": "gemini-3.5-flash"}


def _bedrock(say, calls, _):
    content = [{"toolUse": {"toolUseId": i, "name": name, "input": arguments}} for i, name, arguments in calls]
    usage = {"inputTokens": 1000, "outputTokens": 100, "totalTokens": 1100}
    message = {"role": "assistant", "content": content or [{"text": say.text}]}
    return {"output": {"message": message}, "stopReason": say.finish_reason or "tool_use", "usage": usage}
