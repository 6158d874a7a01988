"""A data worker reads a null pointer, as a native image decoder might."""

import ctypes

from accelerate import Accelerator
from torch.utils.data import DataLoader


def decode(rows):
    return ctypes.string_at(0)


for batch in Accelerator().prepare(DataLoader(range(8), num_workers=1, collate_fn=decode)):
    print(batch)
