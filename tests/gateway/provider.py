"""A scripted provider on loopback, in three protocols. It refuses a history as the real ones do."""

import itertools
import json
import select
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
THINK = object()
"""In a step, a block of signed thinking. Its other parts are texts, calls and raw items."""
SIGNED = {"type": "thinking", "thinking": "Let me see.", "signature": "c2lnbmVk"}
USAGE = {"input_tokens": 1, "output_tokens": 2}
ids = itertools.count()


@dataclass
class Raw:
    """A step that is sent as it is. A function among the pieces is called with the connection."""

    pieces: list
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


def hangs_up(connection):
    return bool(select.select([connection], [], [], 60)[0]) and not connection.recv(1)


def thirds(text):
    size = len(text) // 3 + 1
    return [text[at : at + size] for at in range(0, len(text), size)]


def arguments(args):
    return args if isinstance(args, str) else json.dumps(args)


def chat(parts, request):
    calls = [part for part in parts if isinstance(part, tuple)]
    calls = [
        {
            "id": f"call_{n}",
            "type": "function",
            "function": {"name": name, "arguments": arguments(args)},
        }
        for n, (name, args) in enumerate(calls)
    ] + [part for part in parts if isinstance(part, dict)]
    text = "".join(part for part in parts if isinstance(part, str))
    message, reason = {"role": "assistant", "content": text or None}, "stop"
    if calls and "functions" in request:
        message["function_call"], reason = calls[0]["function"], "function_call"
    elif calls:
        message["tool_calls"], reason = calls, "tool_calls"
    choices = [
        {"index": n, "message": message, "finish_reason": reason}
        for n in range(request.get("n", 1))
    ]
    usage = {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}
    frame = {"id": f"chatcmpl-{next(ids)}", "object": "chat.completion", "created": 1, "model": "m"}
    return {**frame, "choices": choices, "usage": usage, "novel": 1}


def chat_events(reply):
    frame = {**reply, "object": "chat.completion.chunk", "usage": None}
    for choice in reply["choices"]:
        message, deltas = choice["message"], [{"role": "assistant"}]
        deltas += [{"content": piece} for piece in thirds(message["content"] or "")]
        for index, call in enumerate(message.get("tool_calls", [])):
            kind = call["type"]
            key = "arguments" if kind == "function" else "input"
            pieces = [{**call, kind: {**call[kind], key: ""}}]
            pieces += [{kind: {key: piece}} for piece in thirds(call[kind][key])]
            deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
        if call := message.get("function_call"):
            deltas += [{"function_call": {**call, "arguments": ""}}]
            deltas += [
                {"function_call": {"arguments": piece}} for piece in thirds(call["arguments"])
            ]
        for delta in [*deltas, {}]:
            reason = None if delta else choice["finish_reason"]
            yield {
                **frame,
                "choices": [{"index": choice["index"], "delta": delta, "finish_reason": reason}],
            }
    yield {**frame, "choices": [], "usage": reply["usage"]}
    yield "[DONE]"


def responses(parts, request):
    def item(part):
        n = next(ids)
        if part is THINK:
            return {
                "type": "reasoning",
                "id": f"rs_{n}",
                "summary": [],
                "encrypted_content": "c2Vj",
            }
        if isinstance(part, str):
            content = [{"type": "output_text", "text": part, "annotations": []}]
            return {
                "type": "message",
                "id": f"msg_{n}",
                "role": "assistant",
                "status": "completed",
                "content": content,
            }
        if isinstance(part, tuple):
            part = {"type": "function_call", "name": part[0], "arguments": arguments(part[1])}
        return {"id": f"fc_{n}", "call_id": f"call_{n}", "status": "completed", **part}

    details = {
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    return {
        **{
            "id": f"resp_{next(ids)}",
            "object": "response",
            "created_at": 1,
            "model": "m",
            "status": "completed",
        },
        **{"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "novel": 1},
        "store": request.get("store", True),
        "output": [item(part) for part in parts],
        "usage": {**USAGE, **details, "total_tokens": 3},
    }


def responses_events(reply):
    events = [
        ("created", {"response": {**reply, "status": "in_progress", "output": [], "usage": None}})
    ]
    for index, item in enumerate(reply["output"]):
        at, start, inner = {"output_index": index, "item_id": item["id"]}, item, []
        if item["type"] == "message":
            start, [part], at = {**item, "content": []}, item["content"], {**at, "content_index": 0}
            inner = [
                ("content_part.added", {"part": {**part, "text": ""}}),
                *[
                    ("output_text.delta", {"delta": piece, "logprobs": []})
                    for piece in thirds(part["text"])
                ],
                ("output_text.done", {"text": part["text"], "logprobs": []}),
                ("content_part.done", {"part": part}),
            ]
        elif key := {"function_call": "arguments", "custom_tool_call": "input"}.get(item["type"]):
            start, kind = {**item, key: "", "status": "in_progress"}, f"{item['type']}_{key}"
            inner = [(f"{kind}.delta", {"delta": piece}) for piece in thirds(item[key])]
            inner += [(f"{kind}.done", {key: item[key]})]
        elif item["type"] == "shell_call":
            inner = [
                (
                    "shell_call_command.delta",
                    {"command_index": 0, "delta": item["action"]["commands"][0]},
                )
            ]
        events += [("output_item.added", {"output_index": index, "item": start})]
        events += [(kind, {**at, **fields}) for kind, fields in inner]
        events += [("output_item.done", {"output_index": index, "item": item})]
    for number, (kind, fields) in enumerate([*events, ("completed", {"response": reply})]):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def messages(parts, request):
    def block(n, part):
        if isinstance(part, tuple):
            return {"type": "tool_use", "id": f"toolu_{n}", "name": part[0], "input": part[1]}
        return (
            SIGNED
            if part is THINK
            else {"type": "text", "text": part}
            if isinstance(part, str)
            else part
        )

    content = [block(n, part) for n, part in enumerate(parts)]
    reason = "tool_use" if any(one["type"] == "tool_use" for one in content) else "end_turn"
    frame = {
        "id": f"msg_{next(ids)}",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "novel": 1,
    }
    return {
        **frame,
        "content": content,
        "stop_reason": reason,
        "stop_sequence": None,
        "usage": USAGE,
    }


def messages_events(reply):
    yield {"type": "message_start", "message": {**reply, "content": [], "stop_reason": None}}
    for index, block in enumerate(reply["content"]):
        start, deltas = block, []
        if block["type"] == "text":
            start = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": piece} for piece in thirds(block["text"])]
        elif block["type"] == "thinking":
            start = {**block, "thinking": "", "signature": ""}
            deltas = [
                {"type": f"{key}_delta", key: block[key]} for key in ("thinking", "signature")
            ]
        elif "input" in block:
            start, pieces = {**block, "input": {}}, thirds(arguments(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from (
            {"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas
        )
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 2}}
    yield {"type": "message_stop"}


REPLIES = {"chat": chat, "responses": responses, "messages": messages}
EVENTS = {"chat": chat_events, "responses": responses_events, "messages": messages_events}


def framed(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def stream_of(dialect, *parts):
    """The events of a reply, to cut or to spoil."""
    return [framed(event) for event in EVENTS[dialect](REPLIES[dialect](parts, {}))]


class Provider(ThreadingHTTPServer):
    """Each request takes a step from `script`, or else from the function `model` of its text."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def reset(self):
        self.script, self.seen, self.sent, self.model = deque(), [], [], lambda prompt: "Done."
        self.histories, self.items, self.following = {}, {}, {}

    def handle_error(self, request, client_address):
        """A gateway that hangs up is no error."""

    def history(self, dialect, request):
        """All that the model reads. It raises where a provider would answer 400."""
        if dialect != "responses":
            kept = self.histories.get(request.get("thread", {}).get("previous_message_id"), [])
            history, flat = kept + request["messages"], []
            for message in history:
                assert (
                    message.get("content")
                    or message.get("tool_calls")
                    or message.get("function_call")
                )
                assert message.get("tool_calls") != []
                flat += (
                    message["content"] if isinstance(message.get("content"), list) else [message]
                )
            assert all(one == SIGNED for one in flat if one.get("type") == "thinking")
            calls = [call["id"] for one in flat for call in one.get("tool_calls") or []]
            calls += [one["id"] for one in flat if one.get("type") == "tool_use"]
            results = [one.get("tool_call_id") or one.get("tool_use_id") for one in flat]
        else:
            given = request["input"]
            given = [{"role": "user", "content": given}] if isinstance(given, str) else given
            kept = request.get("previous_response_id") or request.get("conversation")
            history = self.histories.get(kept, []) + [
                self.items[one["id"]] if one.get("type") == "item_reference" else one
                for one in given
            ]
            for one, after in itertools.pairwise([*history, {}]):
                assert "id" not in one or "role" not in one or one["id"] in self.items
                if one.get("type") == "reasoning" and request.get("store", True):
                    assert after.get("id") == self.following[one["id"]], (
                        "reasoning without its item"
                    )
            calls = [one["call_id"] for one in history if one.get("type", "").endswith("_call")]
            results = [
                one.get("call_id", one.get("id"))
                for one in history
                if one.get("type", "").endswith("_output")
            ]
        assert sorted(calls) == sorted(filter(None, results)), "each call needs one result"
        return history

    def keep(self, request, history, reply):
        output = reply.get("output", [{"role": "assistant", "content": reply.get("content")}])
        self.items |= {one.get("id"): one for one in output}
        self.following |= {one["id"]: after["id"] for one, after in itertools.pairwise(output)}
        self.histories[request.get("conversation", reply["id"])] = history + output
        self.sent.append(reply)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_POST(self):
        provider = self.server
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        provider.seen.append(seen := Seen(self.command, self.path, headers, raw))
        dialect = next(
            (name for name, path in PATHS.items() if path == self.path.split("?")[0]), None
        )
        step = provider.script.popleft() if provider.script else None
        if isinstance(step, Raw) or not dialect:
            return self.answer(step or whole({"object": "list", "data": []}))
        try:
            history = provider.history(dialect, request := seen.body)
        except (AssertionError, KeyError) as error:
            return self.answer(whole({"error": {"message": f"invalid history: {error!r}"}}, 400))
        step = step or provider.model(
            json.dumps([request.get("system"), request.get("instructions"), history])
        )
        reply = REPLIES[dialect]([step] if isinstance(step, str) else step, request)
        provider.keep(request, history, reply)
        self.answer(
            Raw([*map(framed, EVENTS[dialect](reply))]) if request.get("stream") else whole(reply)
        )

    do_GET = do_DELETE = do_POST

    def answer(self, raw):
        self.send_response(raw.status)
        for name, value in {"x-ratelimit-remaining-requests": "7", **raw.headers}.items():
            self.send_header(name, value)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for piece in raw.pieces:
            if callable(piece):
                piece(self.connection)
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")


def whole(body, status=200, **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Raw([body], status, {"content-type": "application/json", **headers})
