"""Stacks on a kernel with Yama, which lets only a process's ancestors read it."""

from tests.support.waiting import eventually

PROGRAM = """import os, threading
lock = threading.Lock()
def evaluate():
    lock.acquire()
    lock.acquire()
open(os.path.expanduser("~/rank-pid"), "w").write(str(os.getpid()))
if os.environ["RANK"] == "1":
    evaluate()
threading.Event().wait()
"""


def test_a_hang_is_found_under_a_script_at_ptrace_scope_1(fleet):
    fleet.laptop.write("code/train.py", PROGRAM)
    # Only the first host has a Python.
    launch = ("launch", "-w", "node01", "--procs", 3, "--workdir", "code", "--detach")
    command = ("--", "sh", "-c", "python3 train.py; exit $?")
    before = fleet[0].sudo("sysctl -n kernel.yama.ptrace_scope").strip()
    try:
        fleet[0].sudo("sysctl kernel.yama.ptrace_scope=1")
        fleet.run(*launch, "--hang-timeout", 90, *command)
        eventually(lambda: "train.py:5" in fleet.run("stacks", expect=None).out, 80)
        refusal = fleet[0].sh("head -c 1 /proc/$(cat rank-pid)/mem 2>&1 || true")
        assert "Permission denied" in refusal
        cause = fleet.run("wait", "--json", expect=1).json["cause"]
        assert cause["message"].startswith("rank 1 is waiting for a lock at train.py:5 in evaluate")

        fleet[0].sudo("sysctl kernel.yama.ptrace_scope=2")
        fleet.run(*launch, *command)
        eventually(lambda: "ptrace_scope above 1" in fleet.run("stacks", expect=None).err, 120)
        fleet.run("stop")
    finally:
        fleet[0].sudo(f"sysctl kernel.yama.ptrace_scope={before}")
