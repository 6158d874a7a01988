"""Runs the real aws CLI for the test machines, without its start-up time.

usage: aws_server.py SOCKET

The CLI spends most of a call on importing itself and reading its models. This does both once, and
forks for each call. The child takes on the caller's namespaces, user, folder, variables and streams.
It ends when the caller does, and the server when its own standard input closes.
"""

import contextlib
import gc
import marshal
import os
import select
import signal
import socket
import struct
import sys
import threading
from pathlib import Path

import awscli.clidriver
from awscli.botocore.loaders import JSONFileLoader

WARM_UP = ("ec2 describe-instances", "s3api list-buckets", "s3 ls", "sts get-caller-identity")
models = {}


def preload():
    load_file = JSONFileLoader.load_file

    def remember(loader, path):
        models[path] = load_file(loader, path)
        return load_file(loader, path)

    JSONFileLoader.load_file = remember
    # With no credentials, each stops just before it would connect.
    os.environ.update(HOME="/nonexistent", AWS_DEFAULT_REGION="us-east-1")
    with open(os.devnull, "w") as nothing, contextlib.redirect_stderr(nothing):
        for call in WARM_UP:
            awscli.clidriver.AWSCLIEntryPoint().main(call.split())
    # The CLI changes what it loads, so a child gets each copy only once.
    JSONFileLoader.load_file = lambda loader, path: (
        models.pop(path, None) or load_file(loader, path)
    )
    gc.freeze()
    gc.disable()


def end_with(caller):
    caller.recv(1)
    os._exit(1)


def serve(caller):
    credentials = caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    pid, user, group = struct.unpack("3i", credentials)
    size, streams, _, _ = socket.recv_fds(caller, 8, 3)
    arguments, variables, folder = marshal.loads(caller.recv(int(size), socket.MSG_WAITALL))
    for namespace in [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("net", "mnt")]:
        os.setns(namespace)
    os.setgroups([])
    os.setgid(group)
    os.setuid(user)
    os.chdir(folder)
    variables[b"AWS_DATA_PATH"] = os.environb[b"AWS_DATA_PATH"]  # The CLI's import sets it.
    os.environb.clear()
    os.environb.update(variables)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    threading.Thread(target=end_with, args=(caller,), daemon=True).start()
    sys.argv = ["aws", *map(os.fsdecode, arguments)]
    try:
        status = awscli.clidriver.main()
    except SystemExit as request:
        status = request.code
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    caller.send(bytes([status or 0]))


def main():
    listener = socket.socket(socket.AF_UNIX)
    os.chdir(Path(sys.argv[1]).parent)  # A socket's path must be short.
    listener.bind(Path(sys.argv[1]).name)
    os.chmod(sys.argv[1], 0o666)
    listener.listen(128)
    preload()
    print("ready", flush=True)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as caller:
            if os.fork() == 0:
                try:
                    serve(caller)
                finally:
                    os._exit(0)


main()
