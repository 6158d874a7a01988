"""One worker reads a null pointer, and the launcher ends the other and reports a return code."""

import ctypes
import os
import time

print("Loading the fused kernels")
if os.environ["LOCAL_RANK"] == "1":
    ctypes.string_at(0)
time.sleep(120)
