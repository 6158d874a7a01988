"""The configuration does not exist, and Hydra ends with its search path."""

import hydra


@hydra.main(version_base=None, config_path="conf", config_name="finetune_large")
def train(config):
    print(config.epochs)


train()
