"""One worker exits with a message about its loss, and the other loses its connection."""

import sys

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
for step in range(5):
    loss = torch.tensor(2.5 - step * dist.get_rank()).log()
    if loss.isnan():
        sys.exit(f"Giving up at step {step}: the loss is nan")
    dist.all_reduce(loss)
    print(f"step {step} done")
