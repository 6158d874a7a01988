"""Every kind of image gives the pixels that Pillow and torchvision give, or is named as bad."""

import io
import os
import random
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torchvision.transforms import functional

from tests.support.images import photo
from tests.support.paths import HELPERS

PHOTO = photo((150, 101))


def encoded(image, kind, **options):
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def raw_png(size, depth, interlaced, rows):
    header = struct.pack(">IIBBBBB", *size, depth, 2, 0, 0, interlaced)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in [*chunks, (b"IEND", b"")])


def interlaced_png(image):
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]  # fmt: skip
    rows = [row.tobytes() for x, y, dx, dy in passes for row in np.array(image)[y::dy, x::dx]]
    return raw_png(image.size, 8, 1, rows)


def with_alpha(image):
    image = image.copy()
    image.putalpha(PHOTO.getchannel(0))
    return image


JPEG = encoded(PHOTO, "JPEG", quality=90)
PROGRESSIVE = encoded(PHOTO, "JPEG", progressive=True)
RESTARTS = encoded(PHOTO, "JPEG", restart_marker_rows=1)
PNG = encoded(PHOTO, "PNG")
INKS = Image.merge(
    "CMYK", [*PHOTO.split(), photo(PHOTO.size, 1).getchannel(0).point(lambda k: k // 2)]
)

READABLE = {
    "colour": JPEG,
    "full chroma": encoded(PHOTO, "JPEG", subsampling=0),
    "grey": encoded(PHOTO.convert("L"), "JPEG"),
    "cmyk": encoded(INKS, "JPEG"),
    "progressive": PROGRESSIVE,
    "restart markers": RESTARTS,
    "junk after the end": JPEG + b"junk" * 100,
    "tall": encoded(PHOTO.transpose(Image.Transpose.ROTATE_90), "JPEG"),
    "one pixel": encoded(PHOTO.resize((1, 1)), "JPEG"),
    "png": PNG,
    "png, grey": encoded(PHOTO.convert("L"), "PNG"),
    "png, one bit": encoded(PHOTO.convert("1"), "PNG"),
    "png, palette": encoded(PHOTO.convert("P"), "PNG", transparency=3),
    "png, alpha": encoded(with_alpha(PHOTO), "PNG"),
    "png, grey with alpha": encoded(with_alpha(PHOTO.convert("L")), "PNG"),
    "png, interlaced": interlaced_png(PHOTO),
    "png, 16 bits": raw_png(
        PHOTO.size, 16, 0, [row.repeat(2).tobytes() for row in np.array(PHOTO)]
    ),
}

BAD = {
    "empty": (b"", "it is empty"),
    "web page": (b"<html>404</html>", "neither JPEG nor PNG"),
    "gif": (encoded(PHOTO, "GIF"), "neither JPEG nor PNG"),
    "cut in the header": (JPEG[:100], "cut short"),
    "cut in half": (JPEG[: len(JPEG) // 2], "cut short"),
    "cut near the end": (JPEG[:-100], "cut short"),
    "progressive, cut": (PROGRESSIVE[: len(PROGRESSIVE) // 2], "cut short"),
    "restart markers, cut": (RESTARTS[: len(RESTARTS) // 2], "cut short"),
    "png, cut": (PNG[: len(PNG) // 2], "cut short"),
    "png, damaged": (PNG[:20] + b"\xff" + PNG[21:], ""),
    "png, vast": (raw_png((60000, 60000), 8, 0, [b""]), "megapixels"),
}


def probe(folder, contents, seed="validation", augmentation="imagenet", side=56):
    """For each content, its pixels or why it is bad. Every file is called .JPEG."""
    paths = [folder / f"{number}.JPEG" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        if content is not None:
            path.write_bytes(content)
    command = [HELPERS / "image-probe", str(seed), augmentation, str(side), *paths]
    subprocess.run(command, check=True, timeout=120)
    return [
        np.fromfile(f"{path}.rgb", "B").reshape(side, side, 3).astype(int)
        if os.path.exists(f"{path}.rgb")
        else Path(f"{path}.bad").read_text()
        for path in paths
    ]


def by_pillow(content):
    image = Image.open(io.BytesIO(content))
    image.info.pop("transparency", None)
    return image.convert("RGB")


def crop_drawn_for(folder, number, content, side, grid=1):
    *box, flip = map(int, (folder / f"{number}.JPEG.box").read_text().split())
    left, top, width, height = (length // grid * grid for length in box)
    image = functional.resized_crop(by_pillow(content), top, left, height, width, [side, side])
    return np.array(functional.hflip(image) if flip else image)


def test_validation_gives_torchvisions_pixels_for_every_kind(tmp_path):
    for (name, content), actual in zip(
        READABLE.items(), probe(tmp_path, READABLE.values()), strict=True
    ):
        expected = functional.center_crop(functional.resize(by_pillow(content), 64), 56)
        assert not isinstance(actual, str), f"{name}: {actual}"
        assert abs(actual - np.array(expected)).max() <= 2, name
        assert abs(actual - np.array(expected)).mean() < 0.2, name


@pytest.mark.parametrize("seed", range(3))
def test_a_crop_decoded_alone_is_the_crop_of_the_whole(tmp_path, seed):
    results = probe(tmp_path, READABLE.values(), seed, side=64)
    for number, (name, content) in enumerate(READABLE.items()):
        assert abs(results[number] - crop_drawn_for(tmp_path, number, content, 64)).mean() < 0.3, (
            name
        )


def test_a_large_jpeg_is_shrunk_while_it_is_decoded_and_looks_the_same(tmp_path):
    # The crop moves onto the grid of the shrunk picture. Two unrelated crops differ by about 50.
    contents = [encoded(photo((1001, 803)), "JPEG")] * 12
    for number, actual in enumerate(probe(tmp_path, contents, seed=1, side=64)):
        crops = [crop_drawn_for(tmp_path, number, contents[0], 64, grid) for grid in (2, 4, 8)]
        assert min(abs(actual - crop).mean() for crop in crops) < 4


def test_a_jpeg_that_lacks_only_its_end_marker_is_read(tmp_path):
    whole, without = probe(tmp_path, [JPEG, JPEG[:-2]])
    assert (whole == without).all()


def test_a_sliver_costs_no_more_than_its_middle(tmp_path):
    [actual] = probe(tmp_path, [encoded(Image.new("RGB", (60000, 1), (9, 99, 199)), "PNG")])
    assert (actual == (9, 99, 199)).all()


@pytest.mark.parametrize("seed", ["validation", 0, 1, 2])
def test_bad_files_are_refused_with_their_reason_whatever_the_crop(tmp_path, seed):
    os.mkfifo(tmp_path / "0.JPEG")
    (tmp_path / "1.JPEG").symlink_to("nowhere")
    cases = {"fifo": (None, "not a regular file"), "broken link": (None, "No such file")} | BAD
    results = probe(tmp_path, [content for content, _ in cases.values()], seed)
    for (name, (_, reason)), actual in zip(cases.items(), results, strict=True):
        assert isinstance(actual, str) and actual and reason in actual, name


@pytest.mark.parametrize("seed", ["validation", 5])
def test_no_damage_crashes_a_decoder(tmp_path, seed):
    generator = random.Random(7)
    contents = []
    for _ in range(500):
        content = bytearray(generator.choice(list(READABLE.values())))
        for _ in range(generator.randint(1, 4)):
            place = generator.randrange(min(len(content), generator.choice([200, 700, 99999])))
            content[place] = generator.choice([0, 1, 0xFF, generator.randrange(256)])
        contents.append(bytes(content))
    assert {type(result) for result in probe(tmp_path, contents, seed)} == {str, np.ndarray}


def test_light_augmentation_is_a_padded_shift_and_a_flip(tmp_path):
    small = photo((32, 32))
    padded = np.pad(np.array(small), ((4, 4), (4, 4), (0, 0)))
    forms = {
        padded[y : y + 32, x : x + 32][:, ::direction].astype(int).tobytes(): (x, y, direction)
        for x in range(9)
        for y in range(9)
        for direction in (1, -1)
    }
    results = probe(tmp_path, [encoded(small, "PNG")] * 200, 3, "light", 32)
    seen = [forms[result.tobytes()] for result in results]
    assert [len(set(values)) for values in zip(*seen, strict=True)] == [9, 9, 2]


def test_strong_augmentation_changes_colours_but_not_greys(tmp_path):
    flats = [
        encoded(Image.new("RGB", (40, 40), colour), "PNG")
        for colour in [(99, 99, 99), (150, 90, 70)]
    ]
    grey, *coloured = (
        result[0, 0] for result in probe(tmp_path, flats[:1] + flats[1:] * 20, 3, "strong")
    )
    assert (grey == 99).all()
    assert len({tuple(pixel) for pixel in coloured}) > 15
    luma = np.array([0.299, 0.587, 0.114])
    assert all(abs(pixel @ luma - luma @ (150, 90, 70)) < 1 for pixel in coloured)
