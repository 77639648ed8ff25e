"""A whole reply of the scripted model, sent again as the stream that its provider would send."""

import json
import re
import struct
import zlib


def event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def chat(body, pause):
    (choice,), usage = body.pop("choices"), body.pop("usage")

    def chunk(finish_reason=None, **delta):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return event(body | {"object": "chat.completion.chunk", "choices": choices})

    for number, word in enumerate(re.findall(r"\S+\s*", choice["message"]["content"] or "")):
        yield chunk(content=word)
        if pause and number == 0:
            pause()
    for index, spelled in enumerate(choice["message"].get("tool_calls", [])):
        yield chunk(tool_calls=[spelled | {"index": index}])
    yield chunk(choice["finish_reason"])
    yield event(body | {"object": "chat.completion.chunk", "choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def anthropic(body):
    ending = {name: body.get(name) for name in ("stop_reason", "stop_details")}
    yield event({"type": "message_start", "message": body | {"content": []} | dict.fromkeys(ending)})
    for index, block in enumerate(body["content"]):
        empty, delta = {}, None
        if block["type"] == "tool_use":
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        elif block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        yield event({"type": "content_block_start", "index": index, "content_block": block | empty})
        if delta:
            yield event({"type": "content_block_delta", "index": index, "delta": delta})
        yield event({"type": "content_block_stop", "index": index})
    yield event({"type": "message_delta", "delta": ending, "usage": {"output_tokens": body["usage"]["output_tokens"]}})
    yield event({"type": "message_stop"})


def responses(body):
    opening = {"output": [], "status": "in_progress", "usage": None, "incomplete_details": None}
    events = [("created", {"response": body | opening})]
    for index, item in enumerate(body["output"]):
        events.append(("output_item.added", {"output_index": index, "item": item}))
        for part in item.get("content") or []:
            place = {"output_index": index, "item_id": item["id"], "content_index": 0}
            events.append((f"{part['type']}.delta", place | {"delta": part.get("text") or part["refusal"]}))
        events.append(("output_item.done", {"output_index": index, "item": item}))
    for number, (kind, fields) in enumerate([*events, (body["status"], {"response": body})]):
        yield event({"type": f"response.{kind}", "sequence_number": number, **fields})


def bedrock(body):
    yield _aws_event("messageStart", {"role": "assistant"})
    for index, block in enumerate(body["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            block = {"toolUse": {"input": json.dumps(use.pop("input"))}}
            yield _aws_event("contentBlockStart", place | {"start": {"toolUse": use}})
        yield _aws_event("contentBlockDelta", place | {"delta": block})
        yield _aws_event("contentBlockStop", place)
    yield _aws_event("messageStop", {"stopReason": body["stopReason"]})
    yield _aws_event("metadata", {"usage": body["usage"], "metrics": {"latencyMs": 1}})


def _aws_event(kind, data):
    """AWS's binary framing: two lengths and their checksum, the headers, the payload, and a checksum of it all."""
    named = {b":event-type": kind.encode(), b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(text)) + text for name, text in named.items()
    )
    payload = json.dumps(data).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return message + struct.pack(">I", zlib.crc32(message))
