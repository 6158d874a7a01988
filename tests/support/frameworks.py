"""The examples for Transformers, Lightning and FSDP2, disturbed on hosts with private homes."""

import re

import torch

from tests.support.fleet import WITH_PYTHON
from tests.support.paths import ROOT
from tests.support.waiting import eventually

FRAMEWORKS = ("transformers", "lightning", "fsdp2")
STEPS = 40


class Example:
    def __init__(self, fleet, framework, steps=STEPS):
        self.fleet = fleet
        self.steps = steps
        self.script = f"{framework}_train.py"
        fleet.laptop.write(f"code/{self.script}", (ROOT / "examples" / self.script).read_text())

    def launch(self, *flags, pause=0.3):
        flags = ("--procs", 2, "--workdir", "code", "--detach", *WITH_PYTHON, *flags)
        command = ("python", self.script, "--steps", self.steps, "--pause", pause)
        self.job = self.fleet.run("launch", *flags, "--", *command).out.strip()

    def logs(self, attempt):
        pattern = f".clusterctl/jobs/{self.job}/attempt-{attempt}/*/rank-*.log"
        return [path.read_text() for host in self.fleet.hosts for path in host.home.glob(pattern)]

    def await_step(self, step, attempt=0):
        def is_reached():
            text = "".join(self.logs(attempt))
            assert "Traceback" not in text, text
            return f" step {step}\n" in text

        eventually(is_reached, 300, f"step {step}")

    def has_generation_of(self, step):
        """Or of a later one."""
        index = self.fleet[0].home / f".clusterctl/jobs/{self.job}/generations/index"
        saved = re.findall(r"(?:checkpoint-|step[-=])(\d+)", index.read_text())
        return max(map(int, saved), default=0) >= step

    def starts(self, attempt):
        return [
            int(step)
            for step in re.findall(r"starts after step (\d+)", "".join(self.logs(attempt)))
        ]

    def final_weights(self, *hosts, whole=True):
        """Without `whole`, `fetch` may miss hosts that the job has left."""
        self.fleet.run("wait", self.job, *hosts, timeout=600)
        self.fleet.run(
            "fetch", self.job, "--include", "final.pt", *hosts, expect=0 if whole else None
        )
        return torch.load(self.fleet.laptop.home / self.job / "files/out/final.pt")

    def undisturbed(self):
        self.launch(pause=0)
        return self.final_weights()


def count_differences(weights, others):
    assert weights.keys() == others.keys()
    return sum(int((weights[name] != others[name]).sum()) for name in weights)
