"""LightningCLI rejects an option's value with a usage text and a list of the types it tried."""

from lightning.pytorch.cli import LightningCLI
from lightning.pytorch.demos.boring_classes import BoringModel

LightningCLI(BoringModel)
