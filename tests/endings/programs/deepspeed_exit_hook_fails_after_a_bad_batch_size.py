"""Both workers reject the batch sizes, and then a hook that runs at exit fails too."""

import atexit
import os

import deepspeed

atexit.register(os.replace, "timings.partial", "timings.json")
config = {
    "train_batch_size": 32,
    "train_micro_batch_size_per_gpu": 4,
    "gradient_accumulation_steps": 1,
}
# deepspeed.initialize() makes this check too, but on a CPU it first compiles an extension.
deepspeed.DeepSpeedConfig(config)
