"""A ZeRO setting is misspelt, and pydantic gives the key and the reason on lines of their own."""

import deepspeed

config = {"train_batch_size": 4, "zero_optimization": {"stage": 2, "overlap_comms": True}}
# deepspeed.initialize() makes this check too, but on a CPU it first compiles an extension.
deepspeed.DeepSpeedConfig(config)
