"""What the trainer learns from Fashion-MNIST. These take many minutes, so they run only by name."""

import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import torch
import torchvision
from safetensors.torch import load_file
from torchvision import transforms

from bench.measure import LIMIT_SECONDS, Row
from examples import fashion_mnist
from tests.support.fleet import Fleet
from tests.support.paths import BIN
from tests.support.scoring import NORMALISE, accuracy_of, plain_images, score

PRETRAINED = "hf:timm/resnet18.a1_in1k"
EPOCHS, BATCH_SIZE, RATE = 5, 8, 0.01


def require_data() -> None:
    if not fashion_mnist.SOURCE.is_dir():
        sys.exit("bench: Fashion-MNIST is not installed (apt install dataset-fashion-mnist)")


def top1_percent(fleet: Fleet, *options: object) -> float:
    result = fleet.run("train", "--data", "data", *options, "--json", timeout=4 * LIMIT_SECONDS)
    return 100 * float(result.json["top1"])


def from_scratch(fleet: Fleet, rounds: int) -> list[Row]:
    require_data()
    fleet.add_hosts(2, shared_home=True)
    data = fleet[0].home / "data"
    fashion_mnist.write_folders(data)
    ours = top1_percent(fleet, "--model", "resnet18", "--batch-size", 128, "--epochs", 5)

    fleet.run("fetch", "-o", "out")
    fetched = (
        100 * score(fleet.laptop.home / "out/last.safetensors", plain_images(data / "val", 28))[0]
    )
    work = "Fashion-MNIST, ResNet-18, 5 epochs, 2 hosts"
    return [
        Row(f"{work}: top-1", "%", [ours], None, 88, True),
        Row("the fetched weights in torchvision: top-1", "%", [fetched], None, None),
        Row("the gap between the two", "points", [abs(ours - fetched)], None, 0.05),
    ]


def download(fleet: Fleet) -> Path:
    """The fleet has no way out, so clusterctl fills the laptop's cache from this machine."""
    plan = ["train", "-w", "localhost", "--synthetic", "--dry-run", "--weights", PRETRAINED]
    cache = fleet.folder / "cache"
    environment = ["env", f"XDG_CACHE_HOME={cache}"]
    subprocess.run([*environment, BIN / "clusterctl", *plan], check=True, stdout=subprocess.DEVNULL)
    [file] = cache.rglob("*.safetensors")
    fleet.laptop.write(f".cache/{file.relative_to(cache)}", file.read_bytes())
    return Path(file)


def head_trained_in_pytorch(weights: Path, data: Path, seed: int) -> float:
    torch.manual_seed(seed)
    network = torchvision.models.resnet18()
    network.load_state_dict(load_file(weights))
    network.requires_grad_(False).eval().to(memory_format=torch.channels_last)
    network.fc = torch.nn.Linear(network.fc.in_features, 2)
    light = [
        transforms.Resize(224),
        transforms.RandomCrop(224, 28),
        transforms.RandomHorizontalFlip(),
    ]
    images = torchvision.datasets.ImageFolder(
        data / "train", transforms.Compose([*light, transforms.ToTensor(), NORMALISE])
    )
    loader = torch.utils.data.DataLoader(images, 2 * BATCH_SIZE, shuffle=True)
    optimiser = torch.optim.SGD(
        network.fc.parameters(), RATE, momentum=0.9, nesterov=True, weight_decay=1e-4
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, EPOCHS * len(loader))
    for _ in range(EPOCHS):
        for inputs, labels in loader:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs), labels).backward()
            optimiser.step()
            schedule.step()
    return 100 * float(accuracy_of(network, plain_images(data / "val", 224))[0])


def feature_extraction(fleet: Fleet, rounds: int) -> list[Row]:
    require_data()
    if not shutil.which("curl"):
        sys.exit("bench: the weights are downloaded with curl, which is not installed")
    fleet.add_hosts(2, shared_home=True)
    data = fleet[0].home / "data"
    fashion_mnist.write_folders(data, ["sneaker", "ankle-boot"], train_each=120)
    weights = download(fleet)
    recipe: list[object] = [
        "--weights",
        PRETRAINED,
        "--feature-extract",
        "--batch-size",
        BATCH_SIZE,
    ]
    recipe += ["--epochs", EPOCHS, "--validate-every", EPOCHS, "--lr", RATE, "--lr-decay", "cosine"]
    ours = [top1_percent(fleet, *recipe, "--seed", seed) for seed in range(3)]
    peer = [head_trained_in_pytorch(weights, data, seed) for seed in range(3)]
    gap = abs(statistics.mean(ours) - statistics.mean(peer))
    return [
        Row("a new head on 240 shoes, three seeds: top-1", "%", ours, peer, None),
        Row("the gap between the means", "points", [gap], None, 2),
    ]
