"""From the wheel to trained models, with the newest packages of PyPI and a model of the Hub."""

import re
import shlex

import pytest

from tests.fleet.test_launch import ACCELERATE
from tests.support.fleet import SUBNET, said_by_rank
from tests.support.manual import indented_lines
from tests.support.paths import ROOT

DEEPSPEED = """
import deepspeed, torch
deepspeed.init_distributed("gloo")
model = torch.nn.Linear(4, 1)
settings = {"train_micro_batch_size_per_gpu": 8, "zero_optimization": {"stage": 2}, "zero_allow_untested_optimizer": True}
engine, *_ = deepspeed.initialize(model=model, optimizer=torch.optim.SGD(model.parameters(), lr=0.1), config=settings)
before = model.weight.detach().clone()
torch.manual_seed(engine.global_rank)
engine.backward(engine(torch.randn(8, 4)).square().mean())
engine.step()
both = [torch.empty_like(before) for _ in range(2)]
torch.distributed.all_gather(both, model.weight.detach())
print("equal", torch.equal(*both) and not torch.equal(both[0], before))
torch.distributed.destroy_process_group()
"""


def test_a_locked_project_fine_tunes_a_model_as_its_page_says(fleet):
    laptop = fleet.laptop
    for path in (ROOT / "examples/fine_tune").glob("*.*"):
        laptop.write(f"fine_tune/{path.name}", path.read_text())
    laptop.write(
        "fine_tune/inventory.ini",
        f"[gpu]\ngpu1 ansible_host={SUBNET}.1\ngpu2 ansible_host={SUBNET}.2\n[web]\nabsent\n",
    )
    laptop.sh("cd fine_tune; uv lock", env=fleet.environment)
    lines = indented_lines(ROOT / "docs/project.md")
    launch, fetch = [line for line in lines if re.match("clusterctl .*inventory.ini", line)][:2]

    def run(line):
        words = shlex.split(line.replace("--gpus 16", "--procs 2"))[1:]
        return fleet.run(*words, wrapper=("env", "-C", "fine_tune"), timeout=3000)

    trained = run(launch)
    print(trained.err, trained.out)
    before, after = re.search(r"2 ranks: the loss went from (\S+) to (\S+)", trained.out).groups()
    assert float(after) < float(before) - 0.2
    run(fetch)
    assert (laptop.home / "fine_tune/results/files/model/model.safetensors").stat().st_size > 3e8


@pytest.mark.parametrize(
    "command, last_words",
    [
        ("python ddp_train.py", "step 20"),
        ("torchrun ddp_train.py", "step 20"),
        ("python transformers_train.py", "step 40"),
        ("python lightning_train.py", "step 40"),
        ("python fsdp2_train.py", "step 40"),
        ("python accelerate_train.py", "0 of 2 equal True"),
        ("python deepspeed_train.py", "equal True"),
    ],
)
def test_each_framework_runs_with_the_newest_pytorch(fleet, command, last_words):
    laptop = fleet.laptop
    for path in (ROOT / "examples").glob("*_train.py"):
        laptop.write(f"code/{path.name}", path.read_text())
    if "deepspeed" in command:  # It compiles its own operators at the first run.
        for host in fleet.hosts:
            host.sudo("umount $(realpath /usr/bin/gcc /usr/bin/g++)")
    laptop.write("code/accelerate_train.py", ACCELERATE)
    laptop.write("code/deepspeed_train.py", DEEPSPEED)
    newest = laptop.sh("python -m pip index versions torch", env=fleet.environment).split()[1]
    others = "transformers accelerate lightning deepspeed setuptools".replace(" ", "\n")
    laptop.write("code/requirements.txt", f"torch=={newest.strip('()')}\n{others}\n")
    flags = ("--workdir", "code", "--requirements", "code/requirements.txt")
    result = fleet.run("launch", *flags, "--", *command.split(), timeout=3000)
    print(result.err)
    assert last_words in "\n".join(said_by_rank(result.out)[0]) and "never met" not in result.err
