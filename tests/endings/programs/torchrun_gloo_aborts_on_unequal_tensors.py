"""The workers reduce tensors of different sizes, and Gloo aborts with a C++ exception."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
dist.all_reduce(torch.ones(1000 + 1000 * dist.get_rank()))
dist.barrier()
