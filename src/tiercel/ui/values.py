"""Python values to a page's script and back. `js/main/script.js` is the other half."""

import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import PurePath
from typing import Any

from tiercel.ui.connection import Wire
from tiercel.ui.console import thrown
from tiercel.ui.errors import JsError

__tracebackhide__ = True

_TAG = "$tiercel"
_LARGEST_EXACT = 2**53
_LARGEST_EXACT_FLOAT = float(_LARGEST_EXACT)
_EPOCH = datetime.fromtimestamp(0, UTC)


def pack(value: object) -> str:
    """As text, since the protocol would drop a key named "__proto__"."""
    return json.dumps(_tagged(value))


def _tagged(value: object) -> Any:
    match value:
        case None | bool() | str():
            return value
        case int():
            return value if abs(value) <= _LARGEST_EXACT else {_TAG: "bigint", "value": str(value)}
        case float():
            spelt = str(value).replace("inf", "Infinity")
            return value if math.isfinite(value) and spelt != "-0.0" else {_TAG: "number", "value": spelt}
        case datetime():
            return {_TAG: "date", "value": round(value.timestamp() * 1000)}
        case PurePath():
            return str(value)
        case Mapping():
            return {str(key): _tagged(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset() | bytes():
            return [_tagged(item) for item in value]
    hint = " Use locator.js(), which passes its element." if hasattr(value, "click") else ""
    raise TypeError(f"A {type(value).__name__} cannot be passed to a page's script.{hint}")


def unpack(value: Any) -> Any:
    if isinstance(value, list):
        return [unpack(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) <= _LARGEST_EXACT_FLOAT:
        return int(value)  # the protocol sends whole numbers past 32 bits as floats
    if not isinstance(value, dict):
        return value
    match value.get(_TAG):
        case "number":
            return float(value["value"])
        case "bigint":
            return int(value["value"])
        case "date":
            valid = not isinstance(value["value"], dict)
            return _EPOCH + timedelta(milliseconds=value["value"]) if valid else None
    return {key: unpack(item) for key, item in value.items()}


def returned(result: Wire) -> Any:
    """What a call in a page gave, still packed."""
    if "exceptionDetails" in result:
        raise JsError(thrown(result["exceptionDetails"]))
    return result["result"].get("value")
