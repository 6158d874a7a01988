"""The second rank raises while the first is busy, and Lightning then kills the first."""

import os
import time

import lightning
from lightning.pytorch.demos.boring_classes import BoringModel

# Lightning starts the other ranks itself only if no launcher seems to have done so.
if os.environ.get("WORLD_SIZE") == "1":
    for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID"):
        os.environ.pop(name, None)


class Model(BoringModel):
    def on_train_start(self):
        if self.global_rank == 0:
            self.class_weights = [1.0, 3.0]
            time.sleep(120)
        print(self.class_weights)


lightning.Trainer(
    accelerator="cpu",
    devices=2,
    strategy="ddp",
    max_steps=1,
    logger=False,
    enable_checkpointing=False,
).fit(Model())
