"""What the shipped runtimes load, and what they leave to a host's NCCL plugin."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.libraries import compile_library
from tests.support.paths import PREFIX, RUNTIME
from tests.trainer.harness import TINY, run

CUDA_RUNTIME = RUNTIME.parent / "cuda"
# One function of each library that aws-ofi-nccl or NVIDIA's RDMA plugin links.
HOST_LIBRARIES = {
    "libfabric.so.1": "fi_version",
    "libibverbs.so.1": "ibv_fork_init",
    "libefa.so.1": "efadv_query_device",
    "librdmacm.so.1": "rdma_get_devices",
    "libhwloc.so.15": "hwloc_get_api_version",
    "libnl-3.so.200": "nl_socket_alloc",
    "libucp.so.0": "ucp_get_version_string",
    "libucs.so.0": "ucs_status_string",
}
# Opens the plugin as NCCL does, in a process that has loaded all that the trainer links.
OPENER = """#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
__attribute__((constructor)) void open_plugin(void) {
  void* plugin = dlopen("libnccl-net.so", RTLD_NOW | RTLD_LOCAL);
  if (plugin) ((void (*)(void))dlsym(plugin, "report"))(); else puts(dlerror());
  fflush(stdout);
  _exit(0);
}"""


def require(runtime):
    if not runtime.exists():
        pytest.skip("the CUDA runtime is not built: ./dev build-cuda")
    return runtime


@pytest.mark.parametrize("runtime", [RUNTIME, CUDA_RUNTIME], ids=["cpu", "cuda"])
def test_a_plugin_gets_the_hosts_own_network_libraries(runtime, tmp_path):
    trainer = require(runtime) / "bin/clusterctl-trainer"
    for name, function in HOST_LIBRARIES.items():
        compile_library(tmp_path / name, f'const char* {function}(void) {{ return "{name}"; }}')
    calls = "".join(f"const char* {one}(void); puts({one}());" for one in HOST_LIBRARIES.values())
    plugin = f"#include <stdio.h>\nvoid report(void) {{ {calls} }}"
    compile_library(
        tmp_path / "libnccl-net.so", plugin, *(tmp_path / one for one in HOST_LIBRARIES)
    )
    compile_library(tmp_path / "opener.so", OPENER, "-ldl")
    compile_library(tmp_path / "libcuda.so.1", "")  # The driver's.
    said = run(
        [str(trainer)], LD_LIBRARY_PATH=str(tmp_path), LD_PRELOAD=str(tmp_path / "opener.so")
    )
    assert said.stdout.split() == list(HOST_LIBRARIES), said.stderr


def test_the_runtime_trains_with_every_symbol_bound_and_prints_only_its_own_lines():
    mpirun = [str(RUNTIME / "bin/mpirun"), "--bind-to", "none", "--oversubscribe", "-n", "2"]
    trainer = [str(RUNTIME / "bin/clusterctl-trainer"), "--synthetic", *TINY, "--steps", "1"]
    result = run([*mpirun, *trainer], LD_BIND_NOW="1")
    assert (result.returncode, result.stderr) == (0, "")
    assert sorted(line.split()[0] for line in result.stdout.splitlines()) == [
        "1",
        "step",
        "training",
        "training",
    ]


def test_the_runtimes_verbs_look_nowhere_on_the_machine_that_built_them():
    assert str(PREFIX).encode() not in (RUNTIME / "lib/verbs/libibverbs.so.1").read_bytes()


def capabilities_in(library: Path) -> set[int]:
    """Of its machine code. Each entry of a fat binary has its kind first, and that at byte 28."""
    readelf = PREFIX / f"bin/{os.uname().machine}-conda-linux-gnu-readelf"
    sections = subprocess.check_output([readelf, "-SW", library], text=True)
    start, size = (
        int(n, 16) for n in re.search(r"\.nv_fatbin +\w+ +\w+ (\w+) (\w+)", sections).groups()
    )
    found = set()
    with library.open("rb") as file:

        def number(at, length):
            return int.from_bytes(os.pread(file.fileno(), length, at), "little")

        at = start
        while at < start + size and number(at, 4) == 0xBA55ED50:
            entry = at + number(at + 6, 2)
            at = entry + number(at + 8, 8)
            while entry < at:
                if number(entry, 2) == 2:
                    found.add(number(entry + 28, 4))
                entry += number(entry + 4, 4) + number(entry + 8, 8)
    return found


@pytest.mark.parametrize(
    "name", ["libtorch_cuda.so", "libnccl.so.2", "libcudnn_ops.so.9", "libcublas.so.12"]
)
def test_the_cuda_runtime_has_code_from_v100_to_b200(name):
    found = capabilities_in(require(CUDA_RUNTIME) / "lib" / name)
    # Code for 7.0 also runs on 7.5, and code for 8.0 on 8.6 and 8.9.
    assert found >= {70, 80, 90, 100}, found
    assert (CUDA_RUNTIME / "lib/cudart/libcudart.so").resolve().name.startswith("libcudart.so.12")
