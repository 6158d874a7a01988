"""A plain PyTorch DDP script. It knows nothing of clusterctl, and runs the same under either:

torchrun --nproc-per-node 3 ddp_train.py
clusterctl launch --procs 3 --workdir . --max-restarts 2 -- python ddp_train.py --checkpoint last.pt
"""

import argparse
import os
import time
from pathlib import Path

import torch
import torch.distributed as dist


def batch_for(step: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Noise, labelled by a rule that can be learnt. Each rank and step has its own."""
    random = torch.Generator().manual_seed(step * dist.get_world_size() + dist.get_rank())
    inputs = torch.randn(32, 16, generator=random)
    return inputs.to(device), inputs[:, :4].argmax(1).to(device)


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small network with DDP.")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--checkpoint", type=Path, help="saved at each step, and resumed from")
    arguments = parser.parse_args()

    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    leads = dist.get_rank() == 0

    torch.manual_seed(0)
    layers = [torch.nn.Linear(16, 64), torch.nn.ReLU(), torch.nn.Linear(64, 4)]
    network = torch.nn.Sequential(*layers).to(device)
    # Only rank 0 has the file. DDP hands its weights to the others.
    done = torch.zeros((), dtype=torch.int64, device=device)
    if leads and arguments.checkpoint and arguments.checkpoint.exists():
        saved = torch.load(arguments.checkpoint)
        network.load_state_dict(saved["weights"])
        done.fill_(saved["step"])
    dist.broadcast(done, 0)
    model = torch.nn.parallel.DistributedDataParallel(network)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)

    for step in range(int(done) + 1, arguments.steps + 1):
        inputs, labels = batch_for(step, device)
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total = loss.detach()
        dist.all_reduce(total)
        if leads:
            print(f"step {step} loss {total / dist.get_world_size():.6f}")
        if leads and arguments.checkpoint:
            draft = arguments.checkpoint.with_suffix(".new")
            torch.save({"step": step, "weights": network.state_dict()}, draft)
            draft.replace(arguments.checkpoint)
    dist.destroy_process_group()
    time.sleep(1)  # Gloo aborts if its threads still hold a tensor when Python exits.


if __name__ == "__main__":
    main()
