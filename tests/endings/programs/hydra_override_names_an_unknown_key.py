"""The command line overrides a misspelt key, which Hydra reports without a traceback."""

import hydra


@hydra.main(version_base=None, config_path="conf", config_name="train")
def train(config):
    print(config.epochs)


train()
