import numpy as np
import pytest
from PIL import Image, ImageOps

from deixis import Box, InputError
from deixis.core.regions import Region
from deixis.formats.scenes import Frame, Scene
from deixis.imaging.colors import color_shares, is_monochrome, is_mostly_grey
from deixis.imaging.images import load_image, measure_image, read_image

MARK = Box(8, 16, 24, 40)
# What a camera does to an upright picture before it writes each orientation.
STORED = {
    1: None,
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def marked():
    image = Image.new("RGB", (96, 64))
    image.paste("white", MARK)
    return image


def mark_in(image):
    return Box(*image.convert("L").point(lambda value: 255 * (value > 127)).getbbox())


def photograph(path, orientation):
    stored = marked() if orientation == 1 else marked().transpose(STORED[orientation])
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored.save(path, exif=exif.tobytes(), **({} if path.suffix == ".tif" else {"quality": 95}))
    return stored


@pytest.mark.parametrize("ending", ["jpg", "png", "webp", "tif", "heic"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(tmp_path, orientation, ending):
    path = tmp_path / f"a.{ending}"
    photograph(path, orientation)
    for source in (path, str(path), Image.open(path), load_image(path)):
        image = load_image(source)
        assert (image.size, mark_in(image)) == ((96, 64), MARK)


@pytest.mark.parametrize("orientation", STORED)
def test_boxes_in_either_frame_land_on_their_object(tmp_path, orientation):
    path = tmp_path / "a.jpg"
    stored = photograph(path, orientation)
    upright = Scene("a", (path,), (96, 64), (Region(1, MARK),)).open()
    assert upright.regions[0].box == MARK
    assert upright.frame_assumed == (orientation in (2, 3, 4))
    # The declared size gives a quarter turn away. Other turns need the option.
    frame = None if orientation > 4 else Frame.STORED
    turned = Scene("a", (path,), stored.size, (Region(1, mark_in(stored)),)).open(frame)
    assert turned.regions[0].box == MARK


def test_a_resized_picture_is_not_given_the_old_boxes(tmp_path):
    marked().save(tmp_path / "a.png")
    with pytest.raises(InputError, match="is 96x64 but the dataset says 192x128"):
        Scene("a", (tmp_path / "a.png",), (192, 128), ()).open()


@pytest.mark.parametrize(
    ("image", "name", "pixel"),
    [
        (Image.fromarray(np.full((4, 4), 32896, np.uint16)), "a.png", (128, 128, 128)),
        (Image.fromarray(np.full((4, 4), 32896, np.uint16)), "a.TIFF", (128, 128, 128)),
        (Image.fromarray(np.full((4, 4), 2056, np.uint16)), "twelve-bit.png", (128, 128, 128)),
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "a.png", (255, 255, 255)),
        (Image.new("LA", (4, 4), (0, 0)), "a.png", (255, 255, 255)),
        (Image.new("CMYK", (4, 4), (0, 255, 255, 0)), "a.JPG", (255, 0, 0)),
        (Image.new("RGB", (4, 4), "blue").convert("P"), "a.gif", (0, 0, 255)),
        (Image.new("L", (4, 4), 9), "a.bmp", (9, 9, 9)),
    ],
)
def test_every_mode_gives_the_right_pixels(tmp_path, image, name, pixel):
    image.save(tmp_path / name)
    assert load_image(tmp_path / name).getpixel((1, 1)) == pixel


@pytest.mark.parametrize(
    "convert", [lambda a: a, lambda a: a / 255, lambda a: a.astype(int), lambda a: a[:, :, :1]]
)
def test_arrays_give_the_same_picture(convert):
    assert load_image(convert(np.asarray(marked()) // 2)) == marked().point(lambda v: v // 2)


@pytest.mark.parametrize(
    "array",
    [np.zeros((3, 40, 40)), np.zeros(9), np.zeros((0, 4, 3)), np.full((4, 4, 3), -1.0), None],
)
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(InputError, match="array"):
        load_image(array)


def test_unreadable_files_name_their_cause(tmp_path, examples):
    (tmp_path / "cut.jpg").write_bytes((examples / "dog.jpg").read_bytes()[:50000])
    (tmp_path / "text.jpg").write_text("hello")
    marked().save(tmp_path / "program.jpg", format="EPS")
    (tmp_path / "huge.ppm").write_bytes(b"P6 50000 50000 255 ")
    for name, cause in {
        "none.jpg": "does not exist",
        "cut.jpg": "truncated",
        "text.jpg": "not a picture",
        "program.jpg": "not a picture",
        "huge.ppm": "too large",
        "": "cannot be read",
    }.items():
        with pytest.raises(InputError, match=cause):
            load_image(tmp_path / name)


@pytest.mark.parametrize("name", ["soccer.jpg", "dog.jpg", "astronauts.jpg"])
def test_grey_and_sepia_pictures_are_monochrome(examples, name):
    image = load_image(examples / name)
    grey = image.convert("L")
    assert not is_monochrome(image)
    assert is_monochrome(grey.convert("RGB"))
    assert is_monochrome(ImageOps.colorize(grey, "black", "white", mid=(150, 125, 100)))


@pytest.mark.parametrize("color", ["red", "green", "blue", "yellow", "black", "white", "purple"])
def test_pixels_bear_their_own_color(color):
    image = Image.new("RGB", (96, 64), "orange")
    image.paste(color, MARK)
    shares = color_shares(image, MARK)
    assert (shares[color], shares["orange"]) == (1, 0)


def test_a_grey_photograph_with_one_colored_thing_is_mostly_grey(examples):
    photo = load_image(examples / "soccer.jpg")
    grey = photo.convert("L").convert("RGB")
    grey.paste(photo.crop((55, 203, 338, 778)), (55, 203))
    drawn = Image.new("RGB", (99, 99), "gray")
    assert [is_mostly_grey(image) for image in (grey, photo, drawn)] == [True, False, False]


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"progressive": True},
        {"comment": b"\xff\xc0" * 40},
        {"icc_profile": bytes(9000)},
        {"xmp": b'<x tiff:Orientation="6"/>'},
        {"exif": b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"},
    ],
)
def test_a_jpegs_header_says_what_decoding_it_shows(tmp_path, mode, options):
    Image.new(mode, (300, 20)).save(path := tmp_path / "a.jpg", **options)
    image, orientation = read_image(path)
    assert measure_image(path) == (image.size, orientation, mode != "CMYK" and orientation == 1)
    content = path.read_bytes()
    for length in (0, 3, 30, content.index(b"\xff\xda") - 5):
        path.write_bytes(content[:length])
        with pytest.raises(InputError):
            measure_image(path)
