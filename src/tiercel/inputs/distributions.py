"""The Python distributions in a site-packages folder."""

import json
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit


def normal(name: str) -> str:
    """A distribution's name as installers spell it."""
    return re.sub(r"[-_.]+", "_", name).lower()


def distributions(site: Path) -> dict[str, Path]:
    """Their dist-info folders, by name."""
    with suppress(OSError):
        return _listed(site, site.stat().st_mtime_ns)
    return {}


@cache
def _listed(site: Path, _modified: int) -> dict[str, Path]:
    return {normal(path.name.partition("-")[0]): path for path in site.glob("*.dist-info")}


def editable_source(distribution: Path | None) -> Path | None:
    """The checkout that it leads to, if it is an editable install."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        origin = json.loads((distribution / "direct_url.json").read_bytes()) if distribution else {}
        if origin["dir_info"]["editable"]:
            return Path(re.sub(r"^/(?=\w:)", "", unquote(urlsplit(origin["url"]).path)))
    return None
