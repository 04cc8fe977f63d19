"""Sends one request in any protocol, and keeps what came back."""

from typing import TYPE_CHECKING

from tiercel.core.errors import Unproven
from tiercel.core.files import MIB
from tiercel.core.waiting import Deadline
from tiercel.llm.exchange import DROPPED, Exchange
from tiercel.llm.form import Json
from tiercel.llm.protocol import Protocol
from tiercel.llm.wire import to_bytes

if TYPE_CHECKING:
    import httpx2

_LONGEST_ANSWER = 16 * MIB


def send(http: "httpx2.Client", protocol: Protocol, body: Json, *, key: str, timeout: float) -> Exchange:
    """Send a request. A cut-off answer is an exchange too, but a failure to connect raises `Unproven`."""
    import httpx2

    headers = {"content-type": "application/json", **protocol.headers(key), **http.headers}
    deadline = Deadline(timeout)
    received = bytearray()
    status, kind, broken = 0, "", ""
    try:
        with http.stream(
            "POST", protocol.path, content=to_bytes(body), headers=headers, timeout=timeout
        ) as response:
            status, kind = response.status_code, response.headers.get("content-type", "")
            for chunk in response.iter_bytes():
                received += chunk
                if deadline.expired or len(received) > _LONGEST_ANSWER:
                    broken = f"it had not ended after {deadline} or {_LONGEST_ANSWER // MIB} MiB"
                    break
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        raise Unproven(f"Could not connect to {http.base_url}: {error}.") from None
    except httpx2.TimeoutException:
        broken = f"nothing more came for {deadline}"
    except httpx2.RequestError:
        broken = DROPPED
    # Decoded only now, so that no split of the bytes can matter.
    return Exchange(protocol.name, body, status, received.decode("utf-8", "replace"), kind, broken)
