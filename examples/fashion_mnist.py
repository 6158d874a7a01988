"""Writes Fashion-MNIST as image folders for `clusterctl train --data`.

It reads Debian's dataset-fashion-mnist, which is Zalando Research's data set, and needs Pillow.
"""

import argparse
import gzip
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

SOURCE = Path("/usr/share/datasets/fashion-mnist")
CLASSES = (
    "t-shirt", "trouser", "pullover", "dress", "coat",
    "sandal", "shirt", "sneaker", "bag", "ankle-boot",
)  # fmt: skip
SIDE = 28


def write_split(prefix: str, folder: Path, classes: Sequence[str], max_each: int | None) -> None:
    # The files' headers are 8 and 16 bytes long.
    labels = gzip.decompress((SOURCE / f"{prefix}-labels-idx1-ubyte.gz").read_bytes())[8:]
    pixels = gzip.decompress((SOURCE / f"{prefix}-images-idx3-ubyte.gz").read_bytes())[16:]
    for name in classes:
        (folder / name).mkdir(parents=True, exist_ok=True)
    written: Counter[str] = Counter()
    for index, label in enumerate(labels):
        name = CLASSES[label]
        if name in classes and written[name] != max_each:
            written[name] += 1
            image = Image.frombytes(
                "L", (SIDE, SIDE), pixels[index * SIDE**2 : (index + 1) * SIDE**2]
            )
            image.save(folder / name / f"{index:05}.png")


def write_folders(
    folder: Path,
    classes: Sequence[str] = CLASSES,
    train_each: int | None = None,
    test_each: int | None = None,
) -> None:
    write_split("train", folder / "train", classes, train_each)
    write_split("t10k", folder / "val", classes, test_each)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--classes", nargs="+", choices=CLASSES, default=CLASSES)
    parser.add_argument("--train-each", type=int, help="images of each class (default: all 6,000)")
    arguments = parser.parse_args()
    if not SOURCE.is_dir():
        parser.error(f"{SOURCE} is missing: apt install dataset-fashion-mnist")
    write_folders(arguments.folder, arguments.classes, arguments.train_each)


if __name__ == "__main__":
    main()
