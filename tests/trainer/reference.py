"""The recipe again, in PyTorch and torchvision: one process takes each rank's turn."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import torch
import torchvision

from tests.trainer.harness import read_metrics, train

Weights = dict[str, torch.Tensor]
TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Job:
    """Each field but `ranks` is the trainer's option of that name."""

    ranks: int = 1
    device: str = "cpu"
    model: str = "resnet18"
    image_size: int = 40
    batch_size: int = 6
    classes: int = 10
    seed: int = 7
    steps: int = 3
    lr: float = 0.02
    momentum: float = 0.9
    weight_decay: float = 0.05
    larc: bool = False
    precision: str = "fp32"
    loss_scale: float = 1

    def arguments(self) -> list[object]:
        words: list[object] = ["--lr-decay", "none", "--larc" if self.larc else "--no-larc"]
        for name, value in vars(self).items():
            if name not in ("ranks", "larc"):
                words += ["--" + name.replace("_", "-"), value]
        return words


@dataclass(frozen=True)
class Outcome:
    weights: Weights
    losses: list[float]


def load_safetensors(path: Path) -> Weights:
    content = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])
    del header["__metadata__"]
    weights, expected_begin = {}, 0
    for name, entry in header.items():
        begin, end = entry["data_offsets"]
        assert begin == expected_begin, f"a gap before {name}"
        kind = {"F32": torch.float32, "I64": torch.int64}[entry["dtype"]]
        count = (end - begin) // kind.itemsize
        flat = torch.frombuffer(content, dtype=kind, count=count, offset=start + begin)
        weights[name], expected_begin = flat.reshape(entry["shape"]), end
    assert start + expected_begin == len(content)
    return weights


def initial_weights(job: Job, folder: Path) -> Weights:
    """A step at rate zero leaves the weights as they were drawn; its statistics are dropped."""
    path = folder / "initial.safetensors"
    shape = ["--model", job.model, "--classes", job.classes, "--seed", job.seed]
    train(*shape, "--image-size", 8, "--steps", 1, "--lr", 0, "--save-weights", path)
    network = torchvision.models.get_model(job.model, num_classes=job.classes)
    weights = load_safetensors(path) | dict(network.named_buffers())
    path.unlink()
    return weights


def run_trainer(job: Job, folder: Path, *more: object, **variables: str) -> list[Outcome]:
    """What each rank of the real trainer ends with."""
    metrics = folder / "metrics.jsonl"
    metrics.unlink(missing_ok=True)
    files = ["--metrics-file", metrics, "--save-weights", folder / "rank{rank}.safetensors"]
    train(*job.arguments(), *files, "--display-every", 1, *more, ranks=job.ranks, **variables)
    losses = [line["loss"] for line in read_metrics(metrics)]
    outcomes = []
    for rank in range(job.ranks):
        path = folder / f"rank{rank}.safetensors"
        outcomes.append(Outcome(load_safetensors(path), losses))
        path.unlink()
    return outcomes


def batch_of(job: Job, rank: int) -> tuple[torch.Tensor, torch.Tensor]:
    generator = torch.Generator().manual_seed(job.seed + 1 + rank)
    images = torch.randn(job.batch_size, 3, job.image_size, job.image_size, generator=generator)
    labels = torch.randint(job.classes, (job.batch_size,), generator=generator)
    return images.to(job.device, memory_format=torch.channels_last), labels.to(job.device)


def run_reference(job: Job, initial: Weights) -> Outcome:
    """What rank 0 should end with."""
    network = torchvision.models.get_model(job.model, num_classes=job.classes)
    network.load_state_dict(initial)
    network.to(job.device, memory_format=torch.channels_last)
    optimiser = torch.optim.SGD(
        network.parameters(), lr=job.lr, momentum=job.momentum, nesterov=job.momentum > 0
    )
    losses = []
    for _ in range(job.steps):
        optimiser.zero_grad()
        losses.append(sum(backward_as(job, network, rank) for rank in range(job.ranks)) / job.ranks)
        with torch.no_grad():
            for module in network.modules():
                decay = 0 if isinstance(module, torch.nn.BatchNorm2d) else job.weight_decay
                for weight in module.parameters(recurse=False):
                    weight.grad = weight.grad / (job.ranks * job.loss_scale) + decay * weight
                    if job.larc:
                        norms = weight.norm().item(), weight.grad.norm().item()
                        local_rate = 0.013 * norms[0] / norms[1] if all(norms) else 1
                        weight.grad *= min(local_rate / job.lr, 1)
        optimiser.step()
    return Outcome({name: value.cpu() for name, value in network.state_dict().items()}, losses)


def backward_as(job: Job, network: torch.nn.Module, rank: int) -> float:
    """Adds one rank's gradients, and returns its loss. Only rank 0 moves the statistics."""
    images, labels = batch_of(job, rank)
    statistics = {name: value.clone() for name, value in network.named_buffers() if rank > 0}
    with torch.autocast(job.device, TYPES[job.precision], enabled=job.precision != "fp32"):
        logits = torch.func.functional_call(network, statistics, images)
    loss = torch.nn.functional.cross_entropy(logits.float(), labels)
    (loss * job.loss_scale).backward()
    return loss.item()


def is_statistic(name: str) -> bool:
    return name.endswith(("running_mean", "running_var", "num_batches_tracked"))


def worst_error(actual: Weights, expected: Weights, initial: Weights) -> float:
    """The largest error of a tensor, as a share of how far training moved that tensor."""
    assert actual.keys() == expected.keys()
    shares = []
    for name, wanted in expected.items():
        # Where a tensor barely moved, the rounding of its own values is all the error there is.
        rounding = 2 * torch.finfo(torch.float32).eps * wanted.double().norm()
        error = (actual[name].double() - wanted).norm() - rounding
        shares.append(0.0 if error <= 0 else error / (wanted.double() - initial[name]).norm())
    return torch.tensor(shares).max().item()  # Unlike Python's max, this keeps a NaN.


def overall_error(actual: Weights, expected: Weights, initial: Weights) -> float:
    """The same for all parameters as one vector, which suits 16-bit arithmetic's noise."""

    def joined(weights: Weights) -> Weights:
        parameters = [weights[name].flatten() for name in expected if not is_statistic(name)]
        return {"all": torch.cat(parameters)}

    return worst_error(joined(actual), joined(expected), joined(initial))


@dataclass(frozen=True)
class Comparison:
    job: Job
    initial: Weights
    ranks: list[Outcome]
    expected: Outcome

    def error_of(self, outcome: Outcome) -> float:
        return worst_error(outcome.weights, self.expected.weights, self.initial)


def assert_agreement(
    job: Job, folder: Path, *more: object, tolerance: float = 1e-4, **variables: str
) -> Comparison:
    """Checks that all ranks end with the same bits, and rank 0 within rounding of the reference.

    Among millions of ReLU inputs, one may lie so near zero that rounding decides its side, and then
    the gradients really differ. That is one seed's bad luck, while a mistake shows with every seed.
    """
    errors = []
    for seed in range(job.seed, job.seed + 6):
        seeded = replace(job, seed=seed)
        initial = initial_weights(seeded, folder)
        ranks = run_trainer(seeded, folder, *more, **variables)
        for name, value in ranks[0].weights.items():
            same = all(torch.equal(value, rank.weights[name]) for rank in ranks)
            assert same or is_statistic(name), f"the ranks' {name} differ"
        comparison = Comparison(seeded, initial, ranks, run_reference(seeded, initial))
        torch.testing.assert_close(ranks[0].losses, comparison.expected.losses, rtol=1e-2, atol=0)
        errors.append(comparison.error_of(ranks[0]))
        if errors[-1] < tolerance:
            return comparison
    raise AssertionError(f"the weights differ from PyTorch's with every seed, by {errors}")
