"""The sidecar's routes, as a transport for `Warden`."""

import json
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlencode

from ._http import Connections
from ._native import encode, encode_step
from .errors import Malformed, Refused, Unavailable
from .warden import _READS

_EVENTS = "/v1/events"
_LOOP = ("prepare", "replied", "admit", "ran")
_READING_STEPS = ("user", "observe", "read", "ran")
"""The host has their text whatever the answer is. Without an answer to `prepare` it has no step."""
_ANSWERS = ("approve", "reject", "confirm", "trust")
_RELAYED = ("link", "revoke_standing", "withdraw_memory", "erase_memory")
_ROUTES = {
    "screen_code": ("POST", "/v1/screen"),
    "outline": ("GET", "/v1/outline"),
    "question": ("GET", "/v1/question"),
    "link": ("POST", "/v1/link"),
    "questions": ("GET", "/v1/questions"),
    "memory": ("GET", "/v1/memory"),
    "memories": ("GET", "/v1/memories"),
    "withdraw_memory": ("POST", "/v1/memory/withdraw"),
    "erase_memory": ("POST", "/v1/memory/erase"),
    "why": ("GET", "/v1/why"),
    "revoke": ("POST", "/v1/revoke"),
    "withdrawals": ("GET", "/v1/withdrawals"),
    "restore": ("POST", "/v1/restore"),
    "standing_approvals": ("GET", "/v1/standing"),
    "revoke_standing": ("POST", "/v1/standing/revoke"),
    "audit": ("GET", "/v1/audit"),
    "verify_audit": ("POST", "/v1/audit/verify"),
}


class Sidecar:
    def __init__(
        self,
        url: str,
        token: str,
        relay_token: str | None,
        timeout: float,
        tls: ssl.SSLContext | None,
    ) -> None:
        self._http = Connections(url, timeout, tls)
        self._token = _checked(token)
        self._relay_token = self._token if relay_token is None else _checked(relay_token)
        self._unreported: set[tuple[str, bytes]] = set()
        """For each read that may not have arrived, a request that is refused as that read was."""

    def event(self, event: Mapping[str, object]) -> str:
        body, op, session = encode(event), event.get("op"), event.get("session")
        try:
            self._catch_up()
            return self._post(body, self._relay_token if op in _ANSWERS else self._token)
        except BaseException as error:
            if op in _READS and isinstance(session, str) and not isinstance(error, Refused):
                empty = {"op": "user" if op == "user" else "observe", "session": session}
                self._unreported.add((_EVENTS, encode(empty)))
            raise

    def step(self, op: str, fields: Mapping[str, object]) -> str:
        path = f"/v1/{op}" if op in _LOOP else f"/v1/thread/{op}"
        try:
            self._catch_up()
            return json.dumps(self._http.request("POST", path, encode_step(fields), self._token))
        except BaseException as error:
            # One that is too large is refused before the sidecar knows its thread.
            is_lost = not isinstance(error, Refused) or error.code == "limit"
            if op in _READING_STEPS and is_lost:
                empty = encode_step({"thread": fields.get("thread")})
                self._unreported.add(("/v1/thread/observe", empty))
            raise

    def _catch_up(self) -> None:
        """A read that never arrived must lower its floor before anything more is decided.

        The store knows that a result is owed, but not that a text was, nor that a call which comes
        before the next reply was written after that result.
        """
        for path, body in list(self._unreported):
            with suppress(Refused):
                self._http.request("POST", path, body, self._token)
            self._unreported.discard((path, body))

    def _post(self, event: bytes, token: str) -> str:
        answer = self._http.request("POST", _EVENTS, event, token)
        if "op" not in answer:
            raise Unavailable("what answered is not a memwarden sidecar")
        # The sidecar repeats these of the event. Only a memory's id is an answer.
        repeated = ("op", "session", "tag", "met", None if answer["op"] == "remember" else "id")
        return json.dumps({key: value for key, value in answer.items() if key not in repeated})

    def operate(self, name: str, fields: Mapping[str, object]) -> str:
        (method, path), body = _ROUTES[name], encode(fields)
        token = self._relay_token if name in _RELAYED else self._token
        self._catch_up()
        if method == "POST":
            return json.dumps(self._http.request(method, path, body, token))
        query = urlencode(json.loads(body))
        return json.dumps(self._http.request(method, f"{path}?{query}", None, token))


def _checked(token: object) -> str:
    """A token as it is read from a file. The message never repeats it."""
    if isinstance(token, str) and re.fullmatch(r"[!-~]+", token.strip()):
        return token.strip()
    raise Malformed("a token is one word of ASCII, as `memwarden token create` prints it")
