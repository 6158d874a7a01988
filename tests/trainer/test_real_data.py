"""Training on image folders, from scratch and from given weights."""

import json
import shutil
import subprocess

import pytest
import torch
import torchvision
from safetensors.torch import load_file, save_file

from tests.support.images import photo, write_colours
from tests.support.paths import HELPERS, ROOT
from tests.support.scoring import plain_images, score
from tests.trainer.harness import read_metrics, run, torchrun, train, trainer_command

SMALL = ["--model", "resnet18", "--batch-size", 4]


@pytest.fixture
def data(tmp_path):
    return write_colours(tmp_path / "data")


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "resnet18.safetensors"
    save_file(torchvision.models.resnet18().state_dict(), path)
    return path


def test_five_steps_give_the_losses_of_pytorch_ddp(tmp_path):
    data = write_colours(tmp_path / "data", train=16, val=0, side=40)
    weights, metrics = tmp_path / "weights", tmp_path / "metrics"
    torch.manual_seed(0)
    save_file(
        torchvision.models.resnet18(num_classes=3, zero_init_residual=True).state_dict(), weights
    )
    script = str(ROOT / "tests/trainer/ddp_losses.py")
    peer = run([*torchrun(2), script, str(data), str(weights), "6", "2"], PYTHONPATH=str(ROOT))
    assert peer.returncode == 0, peer.stderr

    inputs = ["--data", data, "--augment", "none", "--no-shuffle", "--image-size", 40]
    steps = ["--batch-size", 6, "--accumulate", 2, "--steps", 5, "--label-smoothing", 0.1]
    rates = ["--lr", 0.002, "--lr-decay", "cosine", "--weight-decay", 0.01]
    report = ["--display-every", 1, "--metrics-file", metrics]
    train("--model", "resnet18", "--weights", weights, *inputs, *steps, *rates, *report, ranks=2)

    losses = [line["loss"] for line in read_metrics(metrics)]
    assert losses == pytest.approx(json.loads(peer.stdout.splitlines()[-1]), rel=1e-4)


def test_validation_counts_each_image_once_and_agrees_with_torchvision(tmp_path):
    data = tmp_path / "data"
    for number in range(7 * 5 + 23):  # 23 divides neither among three ranks nor into batches.
        folder = data / ("train" if number < 35 else "validation") / f"class {number % 7}"
        folder.mkdir(parents=True, exist_ok=True)
        photo((120 + number, 110), number).save(folder / f"{number}.jpg")
    files = ["--metrics-file", tmp_path / "metrics", "--save-weights", tmp_path / "weights"]
    result = train("--data", data, *SMALL, "--image-size", 56, "--epochs", 2, *files, ranks=3)

    assert "35 images of 7 classes, 23 for validation; augmentation: imagenet" in result.stdout
    validated = [line for line in read_metrics(tmp_path / "metrics") if line["validation_images"]]
    assert [(line["step"], line["epoch"], line["validation_images"]) for line in validated] == [
        (3, 1, 23),
        (6, 2, 23),
    ]
    top1, top5, loss = score(tmp_path / "weights", plain_images(data / "validation", 56, 64))
    last = validated[-1]
    assert (last["top1"], last["top5"]) == pytest.approx((top1, top5))
    assert last["validation_loss"] == pytest.approx(loss, rel=1e-3)
    assert f"epoch 2: top-1 {100 * top1:.2f}%, top-5 {100 * top5:.2f}%" in result.stdout
    assert all(last[f"{part}_seconds"] > 0 for part in ("data", "compute", "wait"))


def test_a_messy_folder_is_trained_on_and_what_is_left_out_is_named(tmp_path):
    data = write_colours(tmp_path / "my data", train=12, val=4)
    for junk in [".DS_Store", "train/.DS_Store", "train/red/._00.png", "train/red/notes.txt"]:
        (data / junk).write_text("junk")
    for folder in ["train/empty", "train/.ipynb_checkpoints", "train/red/nested", "val/unknown"]:
        (data / folder).mkdir()
    shutil.move(data / "train/red/00.png", data / "train/red/nested/é.JPEG")
    shutil.copy(data / "val/red/00.png", data / "val/unknown")
    (data / "train/blue/03.png").write_text("")
    (data / "val/green/01.png").write_text("<html>")
    result = train("--data", data, *SMALL, "--epochs", 2, "--log-dir", tmp_path / "log", ranks=2)

    for words in [
        "36 images of 3 classes, 12 for validation; augmentation: light",
        ": 32 px",
        "classes without images: train/empty\n",
        "classes that train lacks: val/unknown\n",
        "files that are not images: train/red/notes.txt\n",
        f"skipped {data}/train/blue/03.png: it is empty",
        f"skipped {data}/val/green/01.png: it is neither",
        "on 11 images, without 1 bad",
    ]:
        assert words in result.stdout
    assert next(tmp_path.glob("log/checkpoints/*/classes.txt")).read_text() == "blue\ngreen\nred\n"


@pytest.mark.parametrize("pattern", ["train/red/*", "train/*/*", "val/red/*"])
def test_too_many_bad_images_end_the_run(data, pattern):
    for path in data.glob(pattern):
        path.write_text("junk")
    result = run(trainer_command("--data", data, *SMALL, "--epochs", 1))

    assert result.returncode == 1
    assert "error: too many images are bad" in result.stderr


def test_the_limit_on_bad_images_can_be_raised(data):
    for path in data.glob("train/red/*"):
        path.write_text("junk")
    assert "top-1" in train("--data", data, *SMALL, "--epochs", 1, "--max-bad-images", 50).stdout


def test_threads_do_not_change_the_result(data, tmp_path):
    for threads in (1, 5):
        saved = ["--data-threads", threads, "--save-weights", tmp_path / str(threads)]
        train("--data", data, *SMALL, "--steps", 8, "--augment", "strong", *saved)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "5").read_bytes()


@pytest.mark.parametrize("feature_extract", [True, False])
def test_fine_tuning_sizes_a_new_head_and_feature_extraction_moves_nothing_else(
    data, tmp_path, pretrained, feature_extract
):
    flags = ["--weights", pretrained, "--image-size", 32, "--save-weights", tmp_path / "tuned"]
    flags += ["--feature-extract", "--lr", 0.02] if feature_extract else []
    result = train("--data", data, *SMALL, "--epochs", 4, *flags, ranks=2)
    before, after = load_file(pretrained), load_file(tmp_path / "tuned")

    assert "with a new head" in result.stdout and after["fc.weight"].shape == (3, 512)
    moved = {name for name in before if not before[name].equal(after[name])}
    assert moved == ({"fc.weight", "fc.bias"} if feature_extract else set(before))
    if feature_extract:
        assert "epoch 4: top-1 100.00%" in result.stdout


def test_weights_in_16_bits_from_a_wrapped_squeezenet(data, tmp_path):
    original = torchvision.models.squeezenet1_1().half().state_dict()
    save_file({f"module.{name}": value for name, value in original.items()}, tmp_path / "given")
    flags = [
        "--weights",
        tmp_path / "given",
        "--feature-extract",
        "--save-weights",
        tmp_path / "tuned",
    ]
    result = train("--data", data, "--model", "squeezenet1_1", "--steps", 1, *flags)
    tuned = load_file(tmp_path / "tuned")

    assert ": 224 px" in result.stdout
    assert tuned["features.3.squeeze.weight"].equal(original["features.3.squeeze.weight"].float())
    assert tuned["classifier.1.weight"].shape == (3, 512, 1, 1)


def test_weights_that_do_not_fit_are_refused_with_the_fix(data, tmp_path, pretrained):
    save_file(torchvision.models.resnet34().state_dict(), tmp_path / "deeper")
    torch.save({}, tmp_path / "pickled")
    (tmp_path / "half").write_bytes(pretrained.read_bytes()[:1_000_000])
    for weights, model, words in [
        (pretrained, "resnet50", "has shape [64, 64, 3, 3], not [64, 64, 1, 1]"),
        (tmp_path / "deeper", "resnet18", "no tensor for its layer1.2"),
        (tmp_path / "pickled", "resnet18", "safetensors.torch.save_file"),
        (tmp_path / "half", "resnet18", "cut short"),
        (tmp_path / "absent", "resnet18", "No such file"),
    ]:
        result = run(trainer_command("--data", data, "--model", model, "--weights", weights))
        assert result.returncode == 1 and words in result.stderr and "fix: " in result.stderr


def test_batches_reach_the_device_in_order():
    assert "intact" in subprocess.check_output(
        [HELPERS / "feed-check", "cpu"], text=True, timeout=120
    )
