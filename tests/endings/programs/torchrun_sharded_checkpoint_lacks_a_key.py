"""A distributed checkpoint lacks a key, and each worker prints every worker's traceback."""

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint

dist.init_process_group("gloo")
state = {"encoder.weight": torch.ones(4)}
checkpoint.save(state, checkpoint_id="sharded")
checkpoint.load(state | {"adapter.weight": torch.ones(4)}, checkpoint_id="sharded")
