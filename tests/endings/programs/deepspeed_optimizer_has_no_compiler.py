"""CPU Adam cannot be built without a compiler, and then its half-made owner's destructor fails."""

import os

import torch
from deepspeed.ops.adam import DeepSpeedCPUAdam


class Run:
    def __init__(self):
        self.offloaded_adam = DeepSpeedCPUAdam(torch.nn.Linear(4, 1).parameters())

    def __del__(self):
        self.offloaded_adam.zero_grad()


os.environ["CXX"] = "g++-absent"
os.environ["TORCH_EXTENSIONS_DIR"] = os.path.abspath("extensions")
Run()
