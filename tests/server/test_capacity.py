"""Slow clients, large bodies and too much work."""

import json
import select
import socket
import sqlite3
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager

import pytest
from harness import PATIENCE, Reply, eventually, hold, mail, opening, overpayment, payment


def test_slow_requests_hold_up_nobody(start):
    server = start()
    body = json.dumps(opening("slow")).encode()
    with ExitStack() as sockets:
        slow = [sockets.enter_context(server.host.begin(len(body), body[:9])) for _ in range(100)]
        hold(server.host, "s")
        slow[-1].sendall(body[9:])
        assert Reply.on(slow[-1]).status == 200


def test_a_body_that_is_declared_too_large_is_not_waited_for(server):
    with server.host.begin(1 << 40) as connection:
        assert Reply.on(connection).refusal == (413, "limits.event_bytes")


def test_a_read_that_stalls_times_out_and_drops_the_floor(server, name):
    server.host.apply(*opening(name))
    with server.host.begin(999, f'{{"op": "user", "session": "{name}", "text": "'.encode()) as slow:
        assert Reply.on(slow).status == 408
    assert server.host.floor(name) == "external"


def test_idle_strangers_give_way_to_a_host(start):
    host = start("--max-connections", "8").host
    with ExitStack() as sockets:
        kept = sockets.enter_context(closing(host.connect()))
        assert host.send(opening("first"), connection=kept).status == 200
        for _ in range(50):
            sockets.enter_context(socket.create_connection(host.address))
        hold(host, "s")
        assert host.send(payment("s"), connection=kept).status == 200


def test_a_connection_past_the_limit_gets_503(start):
    host = start("--max-connections", "2").host
    with host.begin(99), host.begin(99), socket.create_connection(host.address, PATIENCE) as third:
        assert Reply.on(third).problem["code"] == "overloaded"


def test_an_agent_has_few_requests_in_progress_and_hosts_go_on(start):
    server = start()
    agent = server.client("agent", session="s")
    with ExitStack() as sockets:
        for _ in range(16):
            sockets.enter_context(agent.begin(99))
        reply = agent.send(payment("s"))
        assert (reply.status, reply.headers["retry-after"]) == (429, "1")
        hold(server.host, "s")
    eventually(lambda: agent.send(payment("s")).status == 200)


def test_agents_large_bodies_use_up_only_the_agents_memory(start):
    server, body = start(), b"[]".ljust(8 << 20)
    agent = server.client("agent", session="s")
    with ExitStack() as sockets:
        unfinished = [sockets.enter_context(agent.begin(len(body), body[:-1])) for _ in range(9)]
        answered, _, _ = select.select(unfinished, [], [], PATIENCE)
        assert 503 in {Reply.on(connection).status for connection in answered}
        assert server.host.send(body).status == 200
    eventually(lambda: agent.send(body[: 1 << 20]).status == 200)


@contextmanager
def saturated(server):
    """Holds the store's write lock until every worker waits for it and a request is turned away."""
    host = server.host
    assert host.get("/v1/me").status == 200
    with ThreadPoolExecutor(40) as pool, closing(sqlite3.connect(server.db)) as store:
        store.execute("BEGIN IMMEDIATE")
        requests = [pool.submit(host.send, opening(f"filler-{n}")) for n in range(40)]
        done, _ = wait(requests, return_when=FIRST_COMPLETED)
        assert done.pop().result().problem["code"] == "overloaded"
        yield


@pytest.mark.parametrize(("retried", "decision"), [(True, "allow"), (False, "confirm")])
def test_a_read_that_is_shed_drops_the_floor_unless_it_comes_again(start, retried, decision):
    server, read = start("--max-queue", "0"), {"op": "user", "session": "s", "text": "Pay now."}
    server.host.apply(*opening("s"))
    with saturated(server):
        reply = server.host.send(read)
        assert (reply.status, reply.headers["retry-after"]) == (503, "1")
        assert server.client().get("/healthz").status == 200
    if retried:
        assert server.host.send(read).status == 200
    assert server.host.send(overpayment("s")).ok["decision"] == decision


def test_a_call_that_overtakes_a_retried_read_finds_the_floor_down(start):
    server = start("--max-queue", "0")
    host = server.host
    host.apply(*opening("s"))
    # Other sessions' events come first, so that the call gets its turn before the mail is recorded.
    slow = [*(event for n in range(200) for event in opening(f"other-{n}")), mail("s")]
    with saturated(server):
        assert host.send(slow).status == 503
    with ThreadPoolExecutor(1) as pool:
        retry = pool.submit(host.send, slow)
        eventually(lambda: host.get("/v1/outline", session="other-0").status == 200)
        assert host.send(overpayment("s")).ok["decision"] == "confirm"
        assert retry.result().status == 200


def test_a_shed_read_is_recorded_before_the_server_stops(start):
    server = start("--max-queue", "0")
    server.host.apply(*opening("s"))
    with saturated(server):
        assert server.host.event("user", session="s", text="Pay now.").status == 503
    server.process.terminate()
    server.process.wait(PATIENCE)
    server.start()
    assert server.host.floor("s") == "external"
