"""Two workers gather tensors of different lengths, and both print a table of the shapes."""

import torch
from accelerate import Accelerator

accelerator = Accelerator(cpu=True)
accelerator.gather(torch.zeros(2, 7 + accelerator.process_index))
