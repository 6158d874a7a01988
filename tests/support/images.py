"""Made-up images and image folders."""

import numpy as np
from PIL import Image

COLOURS = {"blue": (40, 40, 200), "green": (40, 200, 40), "red": (200, 40, 40)}


def photo(size, seed=0):
    """Detail at every scale, so that it compresses and decodes about as a photograph does."""
    random = np.random.default_rng(seed)
    pixels = np.full((size[1], size[0], 3), 128.0)
    for step, strength, channels in [(64, 45, 3), (16, 20, 3), (4, 12, 1), (1, 7, 1)]:
        shape = (size[1] // step + 1, size[0] // step + 1)
        layers = [Image.fromarray(random.normal(size=shape).astype("f")) for _ in range(channels)]
        pixels += strength * np.dstack([layer.resize(size, Image.BICUBIC) for layer in layers])
    return Image.fromarray(pixels.clip(0, 255).astype("B"))


def write_colours(folder, train=8, val=3, side=32):
    """A data set that a few steps learn: that many noisy images of each of three colours."""
    random = np.random.default_rng(0)
    for split, count in {"train": train, "val": val}.items():
        for name, colour in COLOURS.items():
            for number in range(count):
                (folder / split / name).mkdir(parents=True, exist_ok=True)
                pixels = random.normal(colour, 50, (side, side, 3)).clip(0, 255).astype("B")
                Image.fromarray(pixels).save(folder / split / name / f"{number:02}.png")
    return folder
