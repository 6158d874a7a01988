"""A checkpoint holds a class that torch.load refuses, and names it amid lines of advice."""

from fractions import Fraction

import torch
from lightning.pytorch.demos.boring_classes import BoringModel

state = {"state_dict": BoringModel().state_dict(), "hyper_parameters": {"split": Fraction(4, 5)}}
torch.save(state, "split.ckpt")
BoringModel.load_from_checkpoint("split.ckpt", weights_only=True)
