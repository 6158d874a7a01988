"""The run's folder is named by an unset variable, which breaks Hydra's own error report."""

import hydra


@hydra.main(version_base=None, config_path="conf", config_name="scratch")
def train(config):
    print(config.epochs)


train()
