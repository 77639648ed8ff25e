"""A streamed model request. Gateways cut off a request that stays silent, and a chat shows text as it arrives."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelConnectionError
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.settings import ModelSettings, ToolChoice

from autolab.climbs.core.connections import release_connection
from autolab.research.llm.providers import Endpoint

SHOW_EVERY_S = 0.2
_THOUGHT = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


class Stream:
    def __init__(self, show: Callable[[str], None] | None = None) -> None:
        self._show = show
        self._response: StreamedResponse | None = None

    @property
    def has_begun(self) -> bool:
        """Whether the model has written anything, and so will be paid even if the reply breaks off."""
        return self._response is not None and bool(self._response.get().parts)

    def request(
        self,
        endpoint: Endpoint,
        messages: Sequence[ModelMessage],
        parameters: ModelRequestParameters,
        limit: int,
        tool_choice: ToolChoice = None,
    ) -> ModelResponse:
        """The event loop is paused for each write, so that the database is only ever used from this thread."""
        reading = self._read(endpoint, messages, parameters, endpoint.request_settings(limit, tool_choice))
        with asyncio.Runner() as runner:
            task = runner.get_loop().create_task(reading)
            shown = None
            while self._show and not task.done():
                runner.run(asyncio.wait([task], timeout=SHOW_EVERY_S))
                if self._response and (words := _without_thoughts(self._response.get()).text) and words != shown:
                    self._show(shown := words)
                    release_connection()
            return _without_thoughts(runner.get_loop().run_until_complete(task))

    async def _read(
        self,
        endpoint: Endpoint,
        messages: Sequence[ModelMessage],
        parameters: ModelRequestParameters,
        settings: ModelSettings,
    ) -> ModelResponse:
        async with (
            endpoint.connect() as model,
            model_request_stream(
                model, messages, model_settings=settings, model_request_parameters=parameters, instrument=False
            ) as self._response,
        ):
            async for _ in self._response:
                pass
            response = self._response.get()
        if not (response.finish_reason or (response.provider_details or {}).get("finish_reason")):
            raise ModelConnectionError(endpoint.name, "The stream broke off.", phase="read")
        return response


def _without_thoughts(response: ModelResponse) -> ModelResponse:
    """Strip a leading <think> block. When streaming, pydantic-ai does so only if the tag is a chunk of its own."""
    parts = [replace(p, content=_THOUGHT.sub("", p.content)) if isinstance(p, TextPart) else p for p in response.parts]
    return replace(response, parts=parts)
