"""Where the built programs, their environment and the shared data are."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("CLUSTERCTL_BIN", ROOT / "build/bin")).resolve()
RUNTIME = BIN.parent / "runtime/cpu"
HELPERS = BIN.parent / "tests"
PREFIX = Path(sys.prefix).resolve()
DATA = ROOT.parent / "shared/data"
OPEN_MPI_4 = ROOT / ".conda/openmpi4"
CLOUD = ROOT / ".conda/cloud"
