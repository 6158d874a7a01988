"""Trains a small network with FSDP2. Each rank saves its own shard of a checkpoint in out/."""

import argparse
import os
import shutil
import time
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from torch.distributed.checkpoint import state_dict
from torch.distributed.fsdp import fully_shard


def saved_steps() -> list[int]:
    return sorted(int(folder.name.split("-")[1]) for folder in Path("out").glob("step-*"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--pause", type=float, default=0, help="seconds to wait after each step")
    arguments = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl" if device == "cuda" else "gloo")
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.ReLU(), torch.nn.Linear(64, 4))
    fully_shard(model, mesh=dist.init_device_mesh(device, (dist.get_world_size(),)))
    optimizer = torch.optim.Adam(model.parameters())

    def whole_state() -> dict[str, object]:
        weights, moments = state_dict.get_state_dict(model, optimizer)
        return {"model_state_dict": weights, "optim_state_dict": moments}

    done = max(saved_steps(), default=0)
    state = whole_state()
    if done:
        checkpoint.load(state, checkpoint_id=f"out/step-{done}")
        state_dict.set_state_dict(model, optimizer, **state)
    print("starts after step", done)

    for step in range(done + 1, arguments.steps + 1):
        random = torch.Generator().manual_seed(step * dist.get_world_size() + dist.get_rank())
        inputs = torch.randn(32, 16, generator=random).to(device)
        torch.nn.functional.cross_entropy(model(inputs), inputs[:, :4].argmax(1)).backward()
        optimizer.step()
        optimizer.zero_grad()
        print("step", step)
        if step % 10 == 0:
            checkpoint.save(whole_state(), checkpoint_id=f"out/step-{step}")
            for old in saved_steps()[:-2] if dist.get_rank() == 0 else []:
                shutil.rmtree(f"out/step-{old}")
        time.sleep(arguments.pause)

    weights = {name: value.full_tensor() for name, value in model.state_dict().items()}
    if dist.get_rank() == 0:
        torch.save(weights, "out/final.pt")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
