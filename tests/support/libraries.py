"""Small shared libraries, made from C source."""

import os
import subprocess

from tests.support.paths import PREFIX

COMPILER = PREFIX / f"bin/{os.uname().machine}-conda-linux-gnu-gcc"


def compile_library(path, source, *flags):
    command = [COMPILER, "-shared", "-fPIC", "-xc", "-", "-xnone", f"-Wl,-soname,{path.name}"]
    subprocess.run([*command, *flags, "-o", path], input=source.encode(), check=True)
    # The compiler adds its own environment, which a host's plugin knows nothing of.
    subprocess.run([PREFIX / "bin/patchelf", "--remove-rpath", path], check=True)
