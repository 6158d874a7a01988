"""Early stopping watches a metric that nothing logs, in workers that the Trainer has spawned."""

import os

import lightning
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.demos.boring_classes import BoringModel

if __name__ == "__main__":
    # Lightning would take each worker for the one that a launcher has started.
    os.environ.pop("TORCHELASTIC_RUN_ID", None)
    lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp_spawn",
        max_epochs=1,
        callbacks=[EarlyStopping("val_accuracy")],
        logger=False,
        enable_checkpointing=False,
    ).fit(BoringModel())
