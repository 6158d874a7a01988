"""torchvision's input pipeline, with ImageNet's augmentation, as its reference scripts have it.

usage: torchvision_input.py DATA_FOLDER BATCHES     prints images a second, in this process alone
       torchvision_input.py DATA_FOLDER list        prints the seconds that listing takes
"""

import itertools
import sys
import time
from typing import Any

import torch
import torchvision
from torchvision import transforms


def training_images(folder: str, side: int) -> Any:
    steps = [
        transforms.RandomResizedCrop(side),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
    return torchvision.datasets.ImageFolder(f"{folder}/train", transforms.Compose(steps))


def main() -> None:
    torch.set_num_threads(1)
    start = time.perf_counter()
    images = training_images(sys.argv[1], 224)
    if sys.argv[2] == "list":
        print(time.perf_counter() - start)
        return
    # Without workers nothing is copied between processes, which is its best case on one core.
    loader = torch.utils.data.DataLoader(images, 32, shuffle=True, drop_last=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    start = time.perf_counter()
    count = sum(len(labels) for _, labels in itertools.islice(batches, int(sys.argv[2])))
    print(count / (time.perf_counter() - start))


if __name__ == "__main__":
    main()
