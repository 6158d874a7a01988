"""A checkpoint of a narrower model fails to load, which the program logs before it tidies up."""

import logging
import sys

import lightning
import torch
from lightning.pytorch.demos.boring_classes import BoringModel

logging.basicConfig(level=logging.INFO, format="[%(asctime)s][%(levelname)s] %(message)s")
options = {"max_steps": 1, "logger": False, "enable_checkpointing": False}
model = BoringModel()
trainer = lightning.Trainer(**options)
trainer.fit(model)
trainer.save_checkpoint("narrow.ckpt")

model.layer = torch.nn.Linear(32, 5)
try:
    lightning.Trainer(**options).fit(model, ckpt_path="narrow.ckpt")
except Exception:
    logging.exception("The run did not finish")
    sys.exit(1)
finally:
    logging.info("Closing the loggers")
    logging.info("The results are in out/")
