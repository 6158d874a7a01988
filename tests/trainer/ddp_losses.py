"""Under torchrun: prints the losses of five steps of PyTorch DDP on an image folder.

usage: ddp_losses.py DATA WEIGHTS BATCH_SIZE BATCHES_A_STEP
"""

import itertools
import json
import sys
import time

import torch
import torch.distributed as dist
import torchvision
from safetensors.torch import load_file

from tests.support.scoring import plain_images

data, weights, batch_size, passes = *sys.argv[1:3], *map(int, sys.argv[3:])
dist.init_process_group("gloo")
images = plain_images(f"{data}/train", 40)
network = torchvision.models.resnet18(num_classes=len(images.classes))
network.load_state_dict(load_file(weights))
model = torch.nn.parallel.DistributedDataParallel(network)
spared = [p for name, p in network.named_parameters() if p.dim() == 1 and name != "fc.bias"]
decayed = [p for name, p in network.named_parameters() if p.dim() > 1 or name == "fc.bias"]
groups = [{"params": decayed, "weight_decay": 0.01}, {"params": spared}]
optimiser = torch.optim.SGD(groups, lr=0.002, momentum=0.9, nesterov=True)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 5)
sampler = torch.utils.data.DistributedSampler(images, shuffle=False)
batches = itertools.cycle(torch.utils.data.DataLoader(images, batch_size, sampler=sampler))

losses = torch.zeros(5)
for step in range(5):
    optimiser.zero_grad()
    for inputs, labels in itertools.islice(batches, passes):
        loss = (
            torch.nn.functional.cross_entropy(model(inputs), labels, label_smoothing=0.1) / passes
        )
        loss.backward()
        losses[step] += loss.item() / dist.get_world_size()
    optimiser.step()
    schedule.step()
dist.all_reduce(losses)
if dist.get_rank() == 0:
    print(json.dumps(losses.tolist()))
dist.destroy_process_group()
time.sleep(1)  # Gloo aborts if its threads still hold a tensor when Python exits.
