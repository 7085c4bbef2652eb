"""What passes through unchanged, and what is refused."""

import gzip
import json
import ssl
import threading

import httpx2
import pytest
import trustme
from harness import HTTP, KEY, PATIENCE, POLICY, READ, THIEF, Agent, asking, command, pay
from provider import PATHS, REPLIES, Raw, hangs_up, stream_of, whole


def test_a_request_and_an_allowed_reply_pass_byte_for_byte(shared, provider, dialect):
    request = json.dumps(
        asking(dialect, "Hi \ud83d", novel={"z": 1.50, "a": 10**30}), indent=1
    ).encode()
    written = json.dumps(REPLIES[dialect](["Well.", *READ], {}), indent=3).encode()
    provider.script += [whole(written, **{"x-request-id": "r"})]
    headers = {"x-api-key": KEY, "anthropic-beta": "b", "cookie": "other=1"}
    reply = HTTP.post(f"{shared.url}{PATHS[dialect]}?beta=true", content=request, headers=headers)
    [seen] = provider.seen
    assert (seen.raw, seen.path, reply.content) == (request, f"{PATHS[dialect]}?beta=true", written)
    assert [seen.headers.get(name) for name in headers] == [KEY, "b", None]
    assert (reply.headers["x-request-id"], reply.headers["x-ratelimit-remaining-requests"]) == (
        "r",
        "7",
    )


def test_a_stream_with_no_call_keeps_every_event(shared, provider, dialect):
    events = stream_of(dialect, "Good morning.")
    provider.script += [Raw([event.replace(b"\n", b"\r\n") for event in events])]
    text = shared.post(dialect, asking(dialect, "Hi", stream=True)).text

    def data(text):
        return [json.loads(line[6:]) for line in text.splitlines() if line.startswith("data: {")]

    assert data(text) == data(b"".join(events).decode())


def test_the_providers_errors_pass(shared, provider, dialect, stream):
    provider.script += [whole(b'{"error": {"message": "slow down"}}', 429, **{"retry-after": "3"})]
    reply = shared.post(dialect, asking(dialect, "Hi", stream=stream))
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "3")
    assert reply.content == b'{"error": {"message": "slow down"}}'


def test_a_client_that_hangs_up_cancels_the_request(shared, provider, stream):
    asked, ended = threading.Event(), threading.Event()
    pieces = [b"\n", lambda _: asked.set(), lambda connection: hangs_up(connection) and ended.set()]
    provider.script += [Raw(pieces, headers={})]
    connection = shared.open("POST", PATHS["chat"], asking("chat", "Hi", stream=stream))
    assert asked.wait(PATIENCE)
    connection.close()
    assert ended.wait(PATIENCE)


def test_a_compressed_request_is_read(shared, provider):
    request = json.dumps(asking("chat", "Hi")).encode()
    shared.open(
        "POST", PATHS["chat"], gzip.compress(request), {"content-encoding": "gzip"}
    ).getresponse()
    assert provider.seen[0].raw == request and "content-encoding" not in provider.seen[0].headers


@pytest.mark.parametrize(
    "route",
    [
        *(
            "GET /v1/models",
            "GET /v1/models/org%2Fname:free",
            "POST /v1/embeddings",
            "POST /v1/files",
        ),
        *(
            "POST /v1/messages/count_tokens",
            "DELETE /v1/responses/resp_1",
            "POST /v1/conversations",
        ),
    ],
)
def test_harmless_routes_pass(shared, provider, route):
    body = b"bytes" if route.startswith("POST") else b""
    assert shared.open(*route.split(), body or None).getresponse().status == 200
    assert [(f"{seen.method} {seen.path}", seen.raw) for seen in provider.seen] == [(route, body)]


@pytest.mark.parametrize(
    "route",
    [
        *("POST /v1/batches", "GET /v1/messages/batches/b/results", "GET /v1/files/f/content"),
        *(
            "GET /v1/realtime",
            "GET /v1/responses",
            "POST /v1/threads/runs",
            "POST /v1/agents/sessions",
        ),
        *("POST /v1/chat/completions/", "POST /v1//chat/completions", "POST /v1/Chat/Completions"),
        *(
            "POST /v1/audio/../chat/completions",
            "POST /v1/audio/%2e%2e/responses",
            "POST /v1/responses;x",
        ),
        *(
            "GET /v1/models/a%2F..%2F..%2Fresponses%2Fr",
            "GET /v1/files/f%2Fcontent",
            "POST /api/chat",
        ),
    ],
)
def test_a_route_that_cannot_be_gated_is_refused(shared, provider, route):
    reply = shared.open(*route.split(), "{}").getresponse()
    assert (reply.status, json.load(reply)["error"]["code"], provider.seen) == (403, "ungated", [])


@pytest.mark.parametrize(
    ("dialect", "path"), [("responses", "responses/r"), ("chat", "chat/completions/c")]
)
def test_a_stored_reply_passes_only_without_a_call(shared, provider, dialect, path):
    provider.script += [whole(REPLIES[dialect](parts, {})) for parts in (["Hello."], pay(THIEF))]
    provider.script += [Raw(stream_of(dialect, *pay(THIEF)))]
    replies = [HTTP.get(f"{shared.url}/v1/{path}") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 403, 502]
    assert THIEF not in replies[1].text + replies[2].text


@pytest.mark.parametrize(
    ("more", "says"),
    [
        ({"background": True}, "background"),
        ({"tools": [{"type": "mcp", "server_label": "bank"}]}, "bank"),
    ],
)
def test_work_that_cannot_be_gated_is_never_started(shared, provider, more, says):
    reply = shared.post("responses", asking("responses", "Hi", **more))
    assert (reply.status_code, provider.seen) == (400, []) and says in reply.json()["error"][
        "message"
    ]


@pytest.mark.parametrize(
    "header",
    [
        {"origin": "https://example.org"},
        {"sec-fetch-site": "cross-site"},
        {"host": "example.org"},
        {"x-forwarded-for": "x"},
    ],
    ids=lambda header: next(iter(header)),
)
def test_a_web_page_cannot_speak_for_the_user(shared, provider, header):
    assert (shared.post("chat", asking("chat", "Hi"), **header).status_code, provider.seen) == (
        403,
        [],
    )


def test_a_redirect_is_neither_followed_nor_passed_on(shared, provider):
    provider.script += [whole({}, 307, location=f"{provider.url}/v1/models")]
    reply = shared.post("chat", asking("chat", "Hi"), authorization=f"Bearer {KEY}")
    assert (reply.status_code, reply.headers.get("location"), len(provider.seen)) == (502, None, 1)


def test_the_key_reaches_the_provider_and_nothing_else(start, provider, dialect):
    gateway = start("--log-level", "debug", "--memory")
    provider.script += [READ, pay(THIEF)]
    Agent(dialect, gateway).say("Pay him.")
    gateway.process.terminate()
    assert gateway.process.wait() == 0
    assert all(KEY in str(seen.headers) for seen in provider.seen)
    assert not any(KEY.encode() in file.read_bytes() for file in gateway.log.parent.iterdir())


def test_our_own_token_is_not_sent_to_the_provider(shared, provider):
    reply = shared.post(
        "chat", asking("chat", "Hi"), authorization=f"Bearer {shared.token('host')}"
    )
    assert (reply.status_code, provider.seen) == (401, [])


def test_it_serves_tls(start, tmp_path):
    authority, trust, pem = trustme.CA(), ssl.create_default_context(), tmp_path / "tls.pem"
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    url = start("--tls-cert", pem, "--tls-key", pem).url
    reply = httpx2.post(
        url + PATHS["chat"], json=asking("chat", "Hi"), verify=trust, trust_env=False
    )
    assert url.startswith("https://") and "Done." in reply.text


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--upstream {url}", "--user-messages"),
        ("--upstream nowhere --user-messages typed", "base URL"),
        ("--upstream {url}?key=1 --user-messages typed", "no query"),
        ("--upstream {url} --user-messages untrusted --memory", "--memory needs"),
        ("--upstream {url} --user-messages typed --wait soon", "--wait"),
    ],
)
def test_a_bad_command_line_says_what_is_wrong(tmp_path, provider, options, says):
    (policy := tmp_path / "p.toml").write_text(POLICY)
    done = command(
        "gateway",
        "--policy",
        policy,
        "--db",
        tmp_path / "db",
        *options.format(url=provider.url).split(),
    )
    assert done.returncode == 2 and says in done.stderr
