"""A configured class rejects an argument, and the reason is on the line after Hydra's own."""

import hydra


@hydra.main(version_base=None, config_path="conf", config_name="misspelt_argument")
def train(config):
    hydra.utils.instantiate(config.model)


train()
