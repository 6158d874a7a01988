"""The script is killed in the middle of a progress bar, as when memory runs out."""

import signal

from accelerate import Accelerator
from tqdm import trange

accelerator = Accelerator()
for step in trange(100, desc="Steps"):
    if step == 40:
        signal.raise_signal(signal.SIGKILL)
