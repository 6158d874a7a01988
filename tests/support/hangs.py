"""A program of which rank 1 hangs in one of several ways, while the others wait for it."""

import re

PROGRAM = """
import os, sys, threading, time
# Until the hang, however long the start takes.
working = threading.Event()
def touch():
    while not working.wait(0.3):
        open(os.environ["CLUSTERCTL_PROGRESS_FILE"], "w").close()
threading.Thread(target=touch).start()
import torch, torch.distributed as dist
kind, lock = sys.argv[1], threading.Lock()
class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 1
    def __getitem__(self, index):
        time.sleep(1000)  # worker
def evaluate():
    if kind == "collective":
        dist.barrier()  # collective
    if kind == "lock":
        lock.acquire()
        lock.acquire()  # lock
    while kind == "loop": pass  # loop
    if kind == "read":
        os.read(os.pipe()[0], 1)  # read
    next(iter(torch.utils.data.DataLoader(Images(), num_workers=1)))
def main():
    dist.init_process_group("gloo")
    for step in range(4):
        if step == 3:
            working.set()
            if dist.get_rank() == 1 and kind == "early":
                break
            if dist.get_rank() == 1:
                evaluate()
        dist.all_reduce(torch.ones(4))  # others
    dist.barrier()  # early
main()
"""

STATES = {
    "collective": "in barrier",
    "lock": "waiting for a lock",
    "worker": "asleep, in a data worker",
    "loop": "running",
    "read": "waiting for input",
    "early": "in barrier",
}


def line_of(mark):
    return next(n for n, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith(f"# {mark}"))


def assert_hang_is_named(cause, kind, host):
    assert (cause["host"], cause["rank"], cause["signature"]) == (host, 1, "hang"), cause
    pattern = rf"rank 1 is {STATES[kind]}( #\d+)? at train.py:{line_of(kind)} in "
    assert re.match(pattern, cause["message"]), cause
    assert f"in all_reduce #4 at train.py:{line_of('others')} in main" in cause["message"]
