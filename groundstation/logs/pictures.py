"""A log's photos, made small."""

import io

from PIL import Image


def reduced(jpeg: bytes, side_px: int, quality: int = 80) -> bytes | None:
    """Without any metadata. None if it is not a JPEG that can be read."""
    buffer = io.BytesIO()
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as image:
            image.thumbnail((side_px, side_px))
            image.info.clear()
            image.convert("RGB").save(buffer, "JPEG", quality=quality)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return buffer.getvalue()
