"""An HTTP client for OpenAI-compatible servers that answer a streaming request with one JSON reply.

That reply is already paid for, so it is converted to a stream of one chunk.
"""

import json
from typing import Any

import httpx2
from openai import DefaultAsyncHttpxClient


class Client(DefaultAsyncHttpxClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if not (options.get("stream") and response.is_success and "json" in response.headers.get("content-type", "")):
            return response
        return httpx2.Response(200, content=_as_stream(await response.aread()), request=request)


def _as_stream(content: bytes) -> bytes:
    try:
        reply = json.loads(content)
        for choice in reply.get("choices") or []:
            choice["delta"], choice["finish_reason"] = choice.pop("message"), choice.get("finish_reason") or "stop"
            reply["object"] = "chat.completion.chunk"
            for index, call in enumerate(choice["delta"].get("tool_calls") or []):
                call["index"] = index
    except (ValueError, LookupError, TypeError, AttributeError):
        return content  # It may be a stream under the wrong content type.
    return f"data: {json.dumps(reply)}\n\n".encode()
