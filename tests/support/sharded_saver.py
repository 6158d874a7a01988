"""A rank that saves in the most awkward ways at once: in place, in shards, and with rotation.

It trusts its files as scripts do, and fails if they are not all of one step. /tmp/saving is there
while it saves.
"""

import json
import os
import shutil
import socket
import sys
import time
from pathlib import Path

RANK, RANKS = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
ADDRESS = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
OUT, SAVING = Path("out"), Path("/tmp/saving")


def connect():
    if RANK == 0:
        server = socket.create_server(ADDRESS)
        return [server.accept()[0] for _ in range(RANKS - 1)]
    while True:
        try:
            return [socket.create_connection(ADDRESS)]
        except ConnectionRefusedError:
            time.sleep(0.02)


def barrier(peers):
    for action in ("hear", "tell") if RANK == 0 else ("tell", "hear"):
        for peer in peers:
            if action == "tell":
                peer.sendall(b".")
            elif not peer.recv(1):
                sys.exit("Connection closed by peer")


def content(step):
    return f"{step:07}{RANK}".encode() * 20_000


def write_slowly(path, data):
    with path.open("wb") as file:
        file.write(data[: len(data) // 2])
        file.flush()
        time.sleep(0.04)
        file.write(data[len(data) // 2 :])


def saved_steps():
    return sorted(int(folder.name[5:]) for folder in OUT.glob("step-*"))


def load():
    step = max(saved_steps(), default=0)
    state = OUT / f"state-{RANK}.bin"
    is_whole = step == 0 and not state.exists()
    if step:
        folder = OUT / f"step-{step}"
        files = (folder / f"shard-{RANK}.bin", state)
        is_whole = all(file.exists() and file.read_bytes() == content(step) for file in files)
        is_whole &= (folder / "index.json").exists()
    print("starts after step", step if is_whole else "broken")
    return step


def save(step, peers):
    SAVING.touch()
    folder = OUT / f"step-{step}"
    folder.mkdir(parents=True, exist_ok=True)
    time.sleep(0.02 * RANK)
    write_slowly(folder / f"shard-{RANK}.bin", content(step))
    write_slowly(OUT / f"state-{RANK}.bin", content(step))
    barrier(peers)
    if RANK == 0:
        (folder / "index.json").write_text(json.dumps({"step": step}))
        for old in saved_steps()[:-2]:
            shutil.rmtree(OUT / f"step-{old}")
    SAVING.unlink()


SAVING.unlink(missing_ok=True)
peers = connect()
step = load()
with open("train.log", "a", buffering=1) as log:
    while True:
        step += 1
        time.sleep(0.08)
        barrier(peers)
        print("step", step, file=log)
        if step % 10 == 0:
            save(step, peers)
