"""Turns whatever is to be judged into a PNG or a text."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tiercel.core.errors import UsageError
from tiercel.core.files import MIB, read_text, shown
from tiercel.core.secrets import mask_data, mask_stored
from tiercel.core.validation import shallow, too_deep

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_TEXT = 4 * MIB
_TRANSCRIPT = "The transcript for judge.grade()"
_LEAST_SIDES = (16, 64)
"""The shorter and the longer."""
_NOISE = 6
_LEAST_INK = 40
"""Pixels that stand out from the background. A caret alone has fewer."""


def as_picture(source: Any) -> "Image":
    """Load an image as a viewer shows it: upright, and white where it is transparent."""
    from PIL import Image, ImageOps

    from tiercel.visual import images
    from tiercel.visual.difference import read_image

    while hasattr(source, "screenshot"):
        source = source.screenshot()
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        raise UsageError(f"A picture is a path, bytes, a PIL image, ui or a locator, not {source!r:.80}.")
    name = "The picture"
    if isinstance(source, str | os.PathLike):
        name = shown(os.fspath(source))
        source = read_image(Path(source))
    image = images.opened(source, name) if isinstance(source, bytes) else source
    picture = Image.fromarray(images.channels(images.pixels_of(images.decoded(image, name))))
    picture.info["exif"] = image.getexif().tobytes()
    ImageOps.exif_transpose(picture, in_place=True)
    return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")


def to_png(picture: "Image") -> bytes:
    """Encode the picture, favouring speed over size."""
    from tiercel.visual.images import png_of

    return png_of(picture, compression=1)


def why_unfit(picture: "Image") -> str:
    """Why a picture is too small or blank to ask about, or empty. Models invent things when shown nothing."""
    size = f"{picture.width}x{picture.height}"
    if any(side < least for side, least in zip(sorted(picture.size), _LEAST_SIDES, strict=True)):
        return f"The picture is tiny ({size}), so the model was not asked."
    for band in picture.split():
        counts = band.histogram()
        background = counts.index(max(counts))
        if sum(counts) - sum(counts[max(0, background - _NOISE) : background + _NOISE + 1]) >= _LEAST_INK:
            return ""
    return f"The picture ({size}) is blank, so the model was not asked."


def as_text(subject: Any) -> str:
    """The subject as masked text. A transcript becomes JSON, in which no message can pose as another."""
    if subject is None:
        raise UsageError("judge.grade() got None in place of a text or a transcript.")
    if isinstance(subject, os.PathLike):
        text = mask_stored(read_text(Path(subject), limit=LONGEST_TEXT))
    elif isinstance(subject, str | bytes | bytearray):
        text = mask_stored(subject) if isinstance(subject, str) else _decoded(subject)
    else:
        text = _as_json(subject)
    if len(text) > LONGEST_TEXT:
        raise UsageError(
            f"judge.grade() got more than the limit of {LONGEST_TEXT:,} characters. Judge a part."
        )
    return text


def _decoded(data: bytes | bytearray) -> str:
    """Such as a program's output. As base64 the model could not read it, nor the mask find a secret in it."""
    try:
        return mask_stored(data.decode())
    except UnicodeDecodeError:
        raise UsageError(
            "judge.grade() got bytes that are not UTF-8. A picture goes to judge.sees()."
        ) from None


def _as_json(subject: Any) -> str:
    try:
        data = msgspec.to_builtins(subject, enc_hook=_plain, str_keys=True, builtin_types=(bytes, bytearray))
    except RecursionError:
        raise too_deep(_TRANSCRIPT) from None
    return json.dumps(
        mask_data(shallow(data, _TRANSCRIPT), mask_stored), ensure_ascii=False, default=_decoded
    )


def _plain(value: Any) -> Any:
    from tiercel.acp.session import Session, Turn
    from tiercel.llm.model import ScriptedModel
    from tiercel.llm.server import Received

    match value:
        case Turn():
            prompt = value.call.request.params.get("prompt")
            return {"prompt": prompt, "tool_calls": value.tool_calls, "answer": value.text}
        case Session():
            return [message.params for message in value.messages if message.params]
        case Received():
            return value.body
        case ScriptedModel():
            return value.requests[-1:]
    if hasattr(value, "model_dump"):  # the messages of the providers' SDKs
        return value.model_dump(exclude_none=True)
    raise UsageError(f"judge.grade() cannot read {value!r:.80}. Give it text, or lists and dictionaries.")
