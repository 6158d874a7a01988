"""The target's module imports a missing package, which Hydra wraps in two exceptions."""

import os
from pathlib import Path

import hydra

os.environ["HYDRA_FULL_ERROR"] = "1"
Path("graph_model.py").write_text("import torch_scatter\n\nNetwork = torch_scatter.scatter\n")


@hydra.main(version_base=None, config_path="conf", config_name="own_model")
def train(config):
    hydra.utils.instantiate(config.model)


train()
