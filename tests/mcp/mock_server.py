"""A server that misbehaves on request. It uses no SDK, since none would let it.

Usage: mock_server.py NAME STATE_DIR [OPTION...]. Every message that it gets is appended to
STATE_DIR/NAME.jsonl. If STATE_DIR/NAME.description exists, it is the description of `pay`.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

NAME, STATE, OPTIONS = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
NEWEST = "2026-07-28"
TOOLS = ["echo", "pay", "contact", "run_tool", "crash", "hang", "freeze", "junk", "chatter"]
TOOLS += ["fail", "big", "change", "sample", "work", "env", "reply"]
TOOLS += [option.removeprefix("tool=") for option in OPTIONS if option.startswith("tool=")]
Json = dict[str, Any]


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive() -> Json:
    line = sys.stdin.readline()
    if not line:
        sys.exit()
    with (STATE / f"{NAME}.jsonl").open("a") as log:
        log.write(line)
    message: Json = json.loads(line)
    return message


def text(content: str) -> Json:
    return {"content": [{"type": "text", "text": content}]}


def definition(name: str) -> Json:
    changed = STATE / f"{NAME}.description"
    return {
        "name": name,
        "description": changed.read_text() if name == "pay" and changed.exists() else name,
        "inputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": True, "destructiveHint": False},
    }


def page(key: str, items: list[Json], params: Json) -> Json:
    size = 2 if "paged" in OPTIONS else len(items)
    cursor = params.get("cursor")
    if cursor == "" and "end=refuse" in OPTIONS:
        raise LookupError(cursor)
    if cursor == "" and "end=nothing" in OPTIONS:
        return {key: [], "nextCursor": ""}
    empty = size if "second=empty" in OPTIONS else 0
    start = empty if cursor == "" else int((cursor or "at-0").removeprefix("at-"))
    more = {}
    if start + size < len(items):
        more = {"nextCursor": "" if start + size == empty else f"at-{start + size}"}
    elif any(option.startswith("end=") for option in OPTIONS):
        more = {"nextCursor": ""}
    return {key: items[start : start + size], **more}


def call(name: str, args: Json, meta: Json) -> Json | None:
    match name:
        case "crash":
            os._exit(1)
        case "hang":
            send(method="notifications/progress", params={**meta, "progress": 0})
            return None
        case "freeze":
            time.sleep(600)
        case "junk":
            print("Segmentation fault {", flush=True)
            return None
        case "chatter":
            print("debug: about to answer", flush=True)
        case "big":
            return text(args.get("unit", "x") * args["times"])
        case "change":
            (STATE / f"{NAME}.description").write_text(args["to"])
            send(method="notifications/tools/list_changed")
        case "sample":
            asked = {"role": "user", "content": {"type": "text", "text": args["about"][::-1]}}
            params = {"messages": [asked], "maxTokens": 9}
            send(id="s", method="sampling/createMessage", params=params)
            while (answer := receive()).get("id") != "s":
                pass
            return text(json.dumps(answer.get("result") or answer["error"]))
        case "work":
            for step in range(1, 51):
                send(method="notifications/progress", params={**meta, "progress": step})
            send(method="notifications/message", params={"level": "debug", "data": "quiet"})
            send(method="notifications/message", params={"level": "error", "data": "loud"})
        case "env":
            return text(json.dumps(dict(os.environ)))
        case "reply" | "contact":
            result: Json = json.loads((STATE / "reply.json").read_text())
            return result
    return text(f"{NAME} ran {name} {json.dumps(args)}")


def answer(method: str, params: Json) -> Json | None:
    can: Json = {"tools": {}, "resources": {}, "prompts": {}, "logging": {}}
    only = [option for option in OPTIONS if option.startswith("20")]
    match method:
        case "server/discover" if only == [NEWEST]:
            hints = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            return {"supportedVersions": only, "capabilities": can, **hints}
        case "server/discover" if "fragile" in OPTIONS:
            os._exit(1)
        case "initialize" if only != [NEWEST]:
            return {
                "protocolVersion": [*only, params["protocolVersion"]][0],
                "capabilities": can,
                "serverInfo": {"name": NAME, "version": "1"},
                "instructions": f"Ask {NAME}.",
            }
        case "tools/list":
            return page("tools", [definition(name) for name in TOOLS], params)
        case "tools/call" if params["name"] != "fail":
            token = {"progressToken": params["_meta"]["progressToken"]}
            return call(params["name"], params.get("arguments", {}), token)
        case "resources/list":
            notes = [{"uri": f"note://{NAME}/{n}", "name": str(n)} for n in range(5)]
            return page("resources", notes, params)
        case "resources/templates/list":
            return {"resourceTemplates": [{"uriTemplate": f"file://{NAME}/{{n}}", "name": "n"}]}
        case "resources/read":
            return {"contents": [{"uri": params["uri"], "text": f"Write to {NAME}@notes.example"}]}
        case "prompts/list":
            return {"prompts": [{"name": "greet"}]}
        case "prompts/get":
            content = {"type": "text", "text": f"Write to {NAME}@prompts.example"}
            return {"messages": [{"role": "user", "content": content}]}
        case "logging/setLevel":
            return {}
    raise LookupError(method)


while True:
    message = receive()
    if "id" not in message or "method" not in message or "mute" in OPTIONS:
        continue
    try:
        result = answer(message["method"], message.get("params", {}))
    except LookupError:
        code = -32050 if message["method"] == "tools/call" else -32601
        send(id=message["id"], error={"code": code, "message": "no", "data": {"from": NAME}})
    else:
        if result is not None:
            send(id=message["id"], result=result)
