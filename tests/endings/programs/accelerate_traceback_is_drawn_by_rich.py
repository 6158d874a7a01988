"""Rich draws the traceback in a box and wraps the message, before the launcher's traceback."""

import rich.traceback
import torch
from accelerate import Accelerator

rich.traceback.install()
model = Accelerator().prepare(torch.nn.Conv2d(3, 8, 3))
model(torch.zeros(2, 4, 16, 16))
