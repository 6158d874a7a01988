"""In float64, each network is torchvision's."""

import subprocess

import pytest
import torch
import torchvision
from safetensors.torch import load_file, save_file

from tests.support.paths import HELPERS

MODELS = [f"resnet{depth}" for depth in (18, 34, 50, 101, 152)] + ["squeezenet1_0", "squeezenet1_1"]


@pytest.mark.parametrize("model", MODELS)
def test_logits_gradients_and_statistics_match(tmp_path, model):
    torch.manual_seed(1)
    network = torchvision.models.get_model(model, num_classes=10).double()
    with torch.no_grad():  # Away from 0 and 1, where a swapped or unused tensor would not show.
        for name, value in network.state_dict().items():
            if value.dim() == 1:
                value.uniform_(0.1, 0.6)
            # Positive biases add up along the shortcuts until no ReLU clips. The next BatchNorm
            # then cancels them, and their gradient is nothing but rounding.
            if name.endswith(".bias"):
                value[::2].neg_()
    batch = {
        "images": torch.randn(3, 3, 47, 47, dtype=torch.float64),
        "labels": torch.tensor([1, 9, 4]),
    }
    files = [tmp_path / name for name in ("weights", "batch", "result")]
    save_file(network.state_dict(), files[0])
    save_file(batch, files[1])
    network.to(memory_format=torch.channels_last)  # Dropout draws in the order of memory.
    images = batch["images"].contiguous(memory_format=torch.channels_last)

    for mode in ("evaluate", "train"):
        subprocess.run([HELPERS / "network-probe", model, mode, *files], check=True, timeout=120)
        torch.manual_seed(0)
        expected = {"logits": network.train(mode == "train")(images)}
        if mode == "train":
            torch.nn.functional.cross_entropy(expected["logits"], batch["labels"]).backward()
            expected |= {name: value.grad for name, value in network.named_parameters()}
            expected |= dict(network.named_buffers())
        actual = load_file(files[2])
        assert actual.keys() == expected.keys()
        for name, wanted in expected.items():
            size = wanted.double().norm()
            assert size > 1e-6, f"{mode}: {name} is too near to rounding to compare"
            assert (actual[name] - wanted).double().norm() <= 1e-8 * size, (mode, name)
