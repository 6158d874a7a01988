"""The launched script does not parse, so the only traceback is the launcher's."""

import os
from pathlib import Path

Path("unclosed.py").write_text("rates = (0.1, 0.01\nprint(rates)\n")
os.execvp("accelerate", ["accelerate", "launch", "--cpu", "unclosed.py"])
