"""Trains a small network with Lightning's DDP, and goes on from out/last.ckpt."""

import argparse
import os
import time
from pathlib import Path

import lightning
import torch


class Classifier(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, pause: float) -> None:
        super().__init__()
        self.pause = pause
        layers = [torch.nn.Linear(16, 64), torch.nn.ReLU(), torch.nn.Linear(64, 4)]
        self.network = torch.nn.Sequential(*layers)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters())

    def on_train_start(self) -> None:
        print("starts after step", self.global_step)

    def training_step(self, batch: list[torch.Tensor], index: int) -> torch.Tensor:
        print("step", self.global_step + 1)
        time.sleep(self.pause)
        inputs, labels = batch
        return torch.nn.functional.cross_entropy(self.network(inputs), labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--pause", type=float, default=0, help="seconds to wait in each step")
    arguments = parser.parse_args()

    lightning.seed_everything(0)
    ranks, ranks_here = (int(os.environ[name]) for name in ("WORLD_SIZE", "LOCAL_WORLD_SIZE"))
    # An epoch has ten steps, and ends with a checkpoint.
    inputs = torch.randn(10 * 8 * ranks, 16)
    data = torch.utils.data.TensorDataset(inputs, inputs[:, :4].argmax(1))
    trainer = lightning.Trainer(
        strategy="ddp",
        devices=ranks_here,
        num_nodes=ranks // ranks_here,
        max_epochs=arguments.steps // 10,
        callbacks=[lightning.pytorch.callbacks.ModelCheckpoint("out", save_last=True)],
        enable_progress_bar=False,
    )
    model = Classifier(arguments.pause)
    last = Path("out/last.ckpt")
    loader = torch.utils.data.DataLoader(data, batch_size=8)
    trainer.fit(model, loader, ckpt_path=last if last.exists() else None)
    if trainer.is_global_zero:
        torch.save(model.state_dict(), "out/final.pt")


if __name__ == "__main__":
    main()
