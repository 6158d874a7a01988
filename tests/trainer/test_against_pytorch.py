"""The trainer computes what PyTorch and torchvision compute."""

from dataclasses import replace

import pytest
import torch
import torchvision

from tests.trainer.harness import train
from tests.trainer.reference import (
    Job,
    assert_agreement,
    initial_weights,
    load_safetensors,
    overall_error,
    run_reference,
    run_trainer,
)


@pytest.fixture(autouse=True)
def one_thread():
    """As the ranks have, so that LibTorch picks the same kernels."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def initial(tmp_path_factory):
    return initial_weights(Job(), tmp_path_factory.mktemp("initial"))


def test_two_ranks_equal_one_process_that_averages_their_gradients(tmp_path):
    agreed = assert_agreement(Job(ranks=2), tmp_path)

    first, second = agreed.ranks
    assert first.losses == pytest.approx(agreed.expected.losses, rel=1e-5)
    # The ranks saw different images, and the measure would notice had they exchanged nothing.
    assert not torch.equal(first.weights["bn1.running_mean"], second.weights["bn1.running_mean"])
    assert agreed.error_of(run_reference(replace(agreed.job, ranks=1), agreed.initial)) > 0.5


def test_three_ranks_with_larc_a_loss_scale_and_a_bucket_for_each_tensor(tmp_path):
    job = Job(ranks=3, larc=True, lr=0.05, loss_scale=256, momentum=0.977, batch_size=4)
    agreed = assert_agreement(job, tmp_path, "--fusion-threshold", 0)

    assert agreed.error_of(run_reference(replace(agreed.job, larc=False), agreed.initial)) > 0.5


def test_bottleneck_blocks_on_two_threads_without_momentum(tmp_path):
    job = Job(model="resnet50", steps=2, momentum=0, batch_size=4)
    assert_agreement(job, tmp_path, OMP_NUM_THREADS="2")


# At 16 pixels, PyTorch's own bf16 step gives garbage now and then on AVX-512, through oneDNN.
@pytest.mark.parametrize(("precision", "loss_scale", "side"), [("bf16", 1, 32), ("fp16", 256, 16)])
def test_mixed_precision_equals_autocast(tmp_path, initial, precision, loss_scale, side):
    job = Job(precision=precision, loss_scale=loss_scale, steps=2, batch_size=4, image_size=side)
    [actual] = run_trainer(job, tmp_path)
    expected = run_reference(job, initial)
    in_fp32 = run_reference(replace(job, precision="fp32"), initial)

    assert actual.losses == pytest.approx(expected.losses, rel=1e-2)
    error = overall_error(actual.weights, expected.weights, initial)
    assert error < overall_error(actual.weights, in_fp32.weights, initial) / 2


def test_weights_start_as_torchvisions_do(initial):
    expected = torchvision.models.resnet18(num_classes=Job().classes, zero_init_residual=True)
    for name, value in expected.named_parameters():
        if value.dim() > 1:
            assert initial[name].std().item() == pytest.approx(value.std().item(), rel=0.1), name
        elif name != "fc.bias":
            assert torch.equal(initial[name], value), name


def test_squeezenet_starts_as_torchvisions_does(tmp_path):
    one_still_step = ["--image-size", 24, "--steps", 1, "--lr", 0, "--save-weights", tmp_path / "w"]
    train("--model", "squeezenet1_1", *one_still_step)
    actual = load_safetensors(tmp_path / "w")
    for name, value in torchvision.models.squeezenet1_1().named_parameters():
        assert actual[name].std().item() == pytest.approx(value.std().item(), rel=0.1), name


@pytest.mark.parametrize(
    ("precision", "more", "most_error"),
    [("fp16", [], 0.02), ("bf16", ["--hierarchical-allreduce"], 0.1)],
)
def test_gradients_in_16_bits_cost_only_their_rounding(
    tmp_path, initial, precision, more, most_error
):
    job = Job(ranks=2, steps=1)
    first, second = run_trainer(job, tmp_path, "--allreduce-precision", precision, *more)
    assert torch.equal(first.weights["fc.weight"], second.weights["fc.weight"])
    error = overall_error(first.weights, run_reference(job, initial).weights, initial)
    assert most_error / 500 < error < most_error
