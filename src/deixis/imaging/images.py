"""Any picture that users bring, as upright 8-bit RGB."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.PngImagePlugin import PngImageFile
from pillow_heif import register_heif_opener

from deixis.core.boxes import Size
from deixis.core.errors import InputError, TooLargeError, first_line

ImageLike = str | os.PathLike[str] | Image.Image | NDArray[Any]

register_heif_opener()
# Not every format that Pillow knows: it hands EPS, which is a program, to Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF", "JPEG2000", "PPM")
ENDINGS = frozenset(end for end, kind in Image.registered_extensions().items() if kind in FORMATS)
_ORIENTING_TEXTS = (b"Raw profile type exif", b"XML:com.adobe.xmp", b"exif")
_JPEG_HEADER, _SEGMENT = 4096, struct.Struct(">BHBHHB")
_FRAMES, _PIXELS = (0xC0, 0xC2), 0xDA
# Besides those: tables, restarts, JFIF, a color profile and comments.
_BARE_SEGMENTS = {bytes([0xFF, n]) for n in (*_FRAMES, _PIXELS, 0xC4, 0xDB, 0xDD, 0xE0, 0xE2, 0xFE)}


class Header(NamedTuple):
    size: Size
    """Of the upright picture."""
    orientation: int
    ordinary: bool
    """Any program that opens it sees what Deixis sees, with no thought of EXIF, depth or alpha."""


def load_image(source: ImageLike) -> Image.Image:
    """A new RGB image from a path, a PIL image, or an array of height x width (x channels).

    Arrays are RGB, not BGR; they hold 0 to 255, or 0 to 1 if they are floats.
    """
    if isinstance(source, str | os.PathLike):
        return read_image(Path(source))[0]
    if not isinstance(source, Image.Image):
        source = _from_array(np.asarray(source))
    if 0 in source.size:
        raise InputError("the image has no pixels; give a picture of at least 1x1")
    try:
        return _to_rgb(ImageOps.exif_transpose(source))
    except (OSError, ValueError) as error:
        raise InputError(f"the image cannot be read ({first_line(error)}); open it again") from None


def read_image(path: Path) -> tuple[Image.Image, int]:
    """The upright RGB image in a file, and the EXIF orientation that it was stored with."""
    image, orientation = open_image(path)
    return _to_rgb(image), orientation


def open_image(path: Path) -> tuple[Image.Image, int]:
    """Like `read_image`, with the file's own channels and depth."""
    with _opened(path) as (image, orientation):
        image.load()
        return ImageOps.exif_transpose(image), orientation


def read_small(path: Path, side: int) -> Image.Image:
    """Like `read_image`, squeezed into a small square. A JPEG is decoded at a reduced size."""
    with _opened(path) as (image, _):
        reduced = image.draft("RGB", (4 * side, 4 * side))
        whole = reduced[1] if reduced and _orientation(image) == 1 else None
        upright = _to_rgb(ImageOps.exif_transpose(image))
        return upright.resize((side, side), Image.Resampling.BILINEAR, whole)


def decode_image(content: bytes, max_pixels: int) -> Image.Image:
    """Like `open_image`, from a file's bytes. The size is checked before any pixel is decoded."""
    with _opened(io.BytesIO(content)) as (image, _):
        if image.width * image.height <= max_pixels:
            image.load()
            return ImageOps.exif_transpose(image)
    raise TooLargeError(f"the picture has over {max_pixels:,} pixels; scale it down")


def ending_of(content: io.BytesIO) -> str:
    """The usual ending of a file with these bytes."""
    with _opened(content) as (image, _):
        usual = {"JPEG": ".jpg", "MPO": ".jpg", "JPEG2000": ".jp2"}
        return usual.get(str(image.format), f".{image.format}".lower())


def measure_image(path: Path) -> Header:
    """What can be known without decoding the pixels."""
    if size := _size_of_a_bare_jpeg(path):
        return Header(size, 1, True)
    with _opened(path) as (image, orientation):
        # Pillow turns a TIFF as it opens it.
        turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"
        usual = image.format in ("JPEG", "MPO", "PNG") and image.mode in ("RGB", "L")
        ordinary = usual and orientation not in range(2, 9) and not image.has_transparency_data
        return Header((image.height, image.width) if turned else image.size, orientation, ordinary)


def _size_of_a_bare_jpeg(path: Path) -> Size | None:
    """Of an 8-bit RGB one with no EXIF or XMP, in a fifth of the time that Pillow takes."""
    start, size = b"", None
    with suppress(OSError, ValueError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
        start = file.read(_JPEG_HEADER)
    at = 2 if start.startswith(b"\xff\xd8") else len(start)
    while at + 10 <= len(start) and start[at : at + 2] in _BARE_SEGMENTS:
        kind, length, bits, height, width, channels = _SEGMENT.unpack_from(start, at + 1)
        if kind == _PIXELS:
            return size
        if kind in _FRAMES and (bits, channels) == (8, 3):
            size = (width, height) if 0 < width * height <= (Image.MAX_IMAGE_PIXELS or 0) else None
        at += 2 + length
    return None


@contextmanager
def _opened(path: Path | io.BytesIO) -> Iterator[tuple[Image.Image, int]]:
    name = f"image {str(path)!r}" if isinstance(path, Path) else "the file"
    try:
        # Pillow warns of large pictures and odd metadata, and refuses the really huge.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as image:
            yield image, _orientation(image)
    except FileNotFoundError:
        raise InputError(f"{name} does not exist; check the path") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{name} is corrupt or not a picture; save it again as JPEG, PNG, WebP, TIFF or HEIC"
        ) from None
    except Image.DecompressionBombError as error:
        raise TooLargeError(f"{name} is too large ({first_line(error)}); scale it down") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(
            f"{name} cannot be read ({first_line(error)}); replace it with an intact copy"
        ) from None


def _orientation(image: Image.Image) -> int:
    """Pillow decodes a whole PNG to look for EXIF behind its pixels, where it seldom is."""
    plain = isinstance(image, PngImageFile) and image.fp and not _has_orienting_chunk(image.fp)
    return 1 if plain else image.getexif().get(ExifTags.Base.Orientation, 1)


def _has_orienting_chunk(png: IO[bytes]) -> bool:
    start = 8  # After the signature, each chunk has its length, its type, its data and a checksum.
    while png.seek(start) and len(chunk := png.read(32)) > 8:
        kind, data = chunk[4:8], chunk[8:]
        if kind == b"eXIf" or (kind[2:] == b"Xt" and data.startswith(_ORIENTING_TEXTS)):
            return True
        start += 12 + int.from_bytes(chunk[:4])
    return False


def save_image(image: Image.Image, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path, quality=90)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot write {path} ({first_line(error)}); name a .png or .jpg file elsewhere"
        ) from None


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow would clip deep grey to white. Sensors fill 8, 10, 12, 14 or 16 of the bits.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(min=0)
        peak = float(values.max())
        full = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if peak < 2**bits), peak)
        image = Image.fromarray((values * (255 / full)).clip(max=255).round().astype(np.uint8))
    if image.has_transparency_data:
        # On black, a blacked-out region would look unchanged.
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if (
        array.dtype.kind not in "uif"
        or array.size == 0
        or array.shape[2:] not in [(), (3,), (4,)]
        or array.ndim < 2
    ):
        raise InputError(
            f"an array of shape {array.shape} and type {array.dtype} is not a picture; give a "
            "path, a PIL image, or numbers shaped height x width x 3"
        )
    if array.dtype == np.uint16 and array.ndim == 2:
        return Image.fromarray(array)
    if array.dtype.kind == "f" and array.max() <= 1:
        array = array * 255.0
    if not (array.min() >= 0 and array.max() <= 255):
        raise InputError(
            f"the array's values run from {array.min():g} to {array.max():g}; "
            "give 0 to 255, or floats from 0 to 1, before any normalisation"
        )
    return Image.fromarray(array.round().astype(np.uint8))
