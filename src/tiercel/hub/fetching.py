"""Gets an index or an archive, from a path or a URL."""

import os
import shutil
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from tiercel.core import http
from tiercel.core.errors import Unproven
from tiercel.core.files import MIB, shown
from tiercel.core.waiting import Deadline
from tiercel.hub.links import Broken

_LONGEST_DOWNLOAD = 600


def is_url(location: str) -> bool:
    """Whether it is an http or https address."""
    return location.lower().startswith(("http://", "https://"))


def beside(index: str, reference: str) -> str:
    """Where a reference in an index leads. An index from the network never leads to a file of ours."""
    if is_url(index) or is_url(reference):
        if not is_url(joined := urljoin(index if is_url(index) else "", reference)):
            raise ValueError(f'"{reference}" is not an http or https address')
        urlsplit(joined)  # raises for a malformed one
        return joined
    return str(Path(index).parent / reference)


def file_name(location: str) -> str:
    """The last part of a path or URL."""
    return (urlsplit(location).path if is_url(location) else Path(location).as_posix()).rpartition("/")[2]


def fetch(location: str, target: Path, *, limit: int, timeout: float) -> None:
    """Copy or download a file of at most `limit` bytes to `target`."""
    too_large = Broken(f"{shown(location)} is larger than the limit of {limit / MIB:g} MiB.")
    if not is_url(location):
        if not os.path.isfile(location):
            raise Broken(f"There is no file {shown(location)}.")
        if Path(location).stat().st_size > limit:
            raise too_large
        shutil.copyfile(location, target)
        return
    import httpx2

    deadline = Deadline(max(timeout, _LONGEST_DOWNLOAD))
    try:
        with (
            http.client(location, timeout=timeout, follow_redirects=True) as client,
            client.stream("GET", location) as response,
            target.open("wb") as file,
        ):
            if response.status_code != 200:
                raise Broken(f"GET {location} gave status {response.status_code}.")
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > limit:
                    raise too_large
                if deadline.expired:
                    raise Broken(f"GET {location} did not end within {deadline}.")
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        raise Unproven(f"{location} cannot be reached from here: {error}.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise Broken(f"GET {location} failed: {error or type(error).__name__}.") from None
