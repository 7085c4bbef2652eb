"""Requests to the sidecar. They follow no redirect and use no proxy."""

import http.client
import json
import os
import selectors
import ssl
import time
from collections import defaultdict, deque
from typing import Any
from urllib.parse import urlsplit

from .errors import Malformed, Unavailable, for_code

_PAUSES = (0.05, 0.25, 1.0)
"""Before each new attempt, when the sidecar says that it was too busy to begin."""

_LONGEST_IDLE = 4.0
"""Seconds. A connection that the other side closes just as we use it loses its request, and a
request that may have arrived is never sent again."""


class Connections:
    """Keeps connections alive, one for each request in flight."""

    def __init__(self, url: str, timeout: float, tls: ssl.SSLContext | None) -> None:
        try:
            place = urlsplit(url)
            self._host, self._port = place.hostname or "", place.port
        except ValueError as error:
            raise Malformed(f"the sidecar's URL is not valid: {error}") from None
        if place.scheme not in ("http", "https") or not self._host:
            raise Malformed("the sidecar's URL starts with http:// or https://, and names a host")
        if tls and place.scheme != "https":
            raise Malformed("`tls` is for a URL that starts with https://")
        self._prefix, self._timeout = place.path.rstrip("/"), timeout
        self._tls = (tls or ssl.create_default_context()) if place.scheme == "https" else None
        # By process: after a fork, two readers of one socket could take each other's verdicts.
        self._idle = defaultdict[int, deque[tuple[float, http.client.HTTPConnection]]](deque)

    def request(self, method: str, path: str, body: bytes | None, token: str) -> dict[str, Any]:
        """A successful answer. A problem document is raised as its exception."""
        pauses = iter(_PAUSES)
        while True:
            status, data = self._exchange(method, path, body, token)
            try:
                answer = {**json.loads(data)}
                if 200 <= status < 300:
                    return answer
                error = for_code(answer["code"], answer["detail"])
            except (ValueError, KeyError, TypeError):
                raise Unavailable(f"what answered {status} is not a memwarden sidecar") from None
            if error.code != "overloaded" or (pause := next(pauses, None)) is None:
                raise error
            time.sleep(pause)

    def _exchange(
        self, method: str, path: str, body: bytes | None, token: str
    ) -> tuple[int, bytes]:
        connection = self._connection()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        try:
            connection.request(method, self._prefix + path, body, headers)
            response = connection.getresponse()
            answer = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise Unavailable(f"the sidecar at {self._host} does not answer: {error}") from error
        self._idle[os.getpid()].append((time.monotonic(), connection))
        return answer

    def _connection(self) -> http.client.HTTPConnection:
        while True:
            try:
                since, connection = self._idle[os.getpid()].pop()
            except IndexError:
                break
            if time.monotonic() - since < _LONGEST_IDLE and _is_open(connection):
                return connection
            connection.close()
        if self._tls:
            return http.client.HTTPSConnection(
                self._host, self._port, timeout=self._timeout, context=self._tls
            )
        return http.client.HTTPConnection(self._host, self._port, timeout=self._timeout)

    def __del__(self) -> None:
        for _, connection in vars(self).get("_idle", {}).get(os.getpid(), ()):
            connection.close()


def _is_open(connection: http.client.HTTPConnection) -> bool:
    """An idle connection has nothing to read, unless it is the news that it was closed."""
    if connection.sock is None:
        return False
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return not selector.select(0)
