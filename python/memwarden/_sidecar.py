"""The sidecar's routes, as a transport for `Warden`."""

import re
import ssl
from collections.abc import Mapping
from contextlib import suppress

from ._http import Connections
from ._native import encode
from .errors import Malformed, Refused

_READS = ("user", "observe", "result")
_ANSWERS = ("approve", "reject", "confirm")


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
        self._unreported: set[str] = set()

    def event(self, event: Mapping[str, object]) -> str:
        body, op, session = encode(event), event.get("op"), event.get("session")
        try:
            # A read that never arrived must lower its floor before anything more is decided.
            for lost in list(self._unreported):
                with suppress(Refused):
                    self._post(encode({"op": "observe", "session": lost}), self._token)
                self._unreported.discard(lost)
            return self._post(body, self._relay_token if op in _ANSWERS else self._token)
        except BaseException as error:
            if op in _READS and isinstance(session, str) and not isinstance(error, Refused):
                self._unreported.add(session)
            raise

    def _post(self, event: bytes, token: str) -> str:
        return self._http.request("POST", "/v1/events", event, token)

    def operate(self, name: str, fields: Mapping[str, object]) -> str:
        raise NotImplementedError


def _checked(token: object) -> str:
    """A token as it is read from a file. The message never repeats it."""
    if isinstance(token, str) and re.fullmatch(r"[!-~]+", token.strip()):
        return token.strip()
    raise Malformed("a token is one word of ASCII, as `memwarden token create` prints it")
