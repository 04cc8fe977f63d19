"""One screenshot, prepared and encoded as the caller wants. No baseline is involved."""

import io
from collections.abc import Mapping, Sequence

from PIL import Image

from tiercel.ui.automation.queries import Query
from tiercel.ui.automation.waiter import Waiter
from tiercel.ui.screenshots.comparison import Camera
from tiercel.visual import marks

__tracebackhide__ = True


def _choice(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def photograph(
    waiter: Waiter,
    masks: Sequence[Query],
    *,
    full_page: bool = False,
    clip: Mapping[str, float] | None = None,
    animations: str = "allow",
    caret: str = "hide",
    style: str = "",
    mask_color: str = marks.MASK,
    scale: str = "device",
    type: str = "png",
    quality: int | None = None,
) -> bytes:
    """The waiter's page or element, once its fonts have loaded. `style` is CSS that applies meanwhile."""
    is_png = _choice("type", type, "png", "jpeg") == "png"
    if quality is not None and (is_png or not 0 <= quality <= 100):
        raise ValueError("quality is from 0 to 100, and is unsupported for a PNG.")
    in_css_pixels = _choice("scale", scale, "device", "css") == "css"
    camera = Camera(waiter, masks, full_page)
    camera.whole_pixels, camera.mask_color = True, mask_color
    camera.freezing = {
        "animations": _choice("animations", animations, "allow", "disabled") == "disabled",
        "caret": _choice("caret", caret, "hide", "initial") == "hide",
        "style": style,
    }
    try:
        for _ in waiter.deadline.attempts():
            camera.freeze()
            if camera.loading != "a font":
                break
        picture = camera.capture()
        if is_png and not (clip or in_css_pixels):
            return picture
        image: Image.Image = Image.open(io.BytesIO(picture))
        density = image.width / camera.view()[2] if clip or in_css_pixels else 1
    finally:
        camera.thaw()
    if clip:
        image = _cropped(image, clip, density)
    if in_css_pixels and density != 1:
        image = image.resize((round(image.width / density), round(image.height / density)))
    image.convert("RGB").save(encoded := io.BytesIO(), type, quality=80 if quality is None else quality)
    return encoded.getvalue()


def _cropped(image: Image.Image, clip: Mapping[str, float], density: float) -> Image.Image:
    x, y, width, height = (round(clip[key] * density) for key in ("x", "y", "width", "height"))
    left, top, right, bottom = (
        max(x, 0),
        max(y, 0),
        min(x + width, image.width),
        min(y + height, image.height),
    )
    if right <= left or bottom <= top:
        raise ValueError(f"The clip {dict(clip)} is empty, or outside the screenshot.")
    return image.crop((left, top, right, bottom))
