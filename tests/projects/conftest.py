import os
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.fleet import Fleet, why_no_fleet
from tests.support.machine import HOME, STATE
from tests.support.paths import ROOT

PASSED_ON = ("SSL_CERT_FILE", "HF_HUB_", "PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def listen_on(machine):
    """A socket on that machine's loopback. Only the thread that makes it enters the namespace."""

    def listen():
        with open(f"/proc/{machine.pid}/ns/net") as namespace:
            os.setns(namespace.fileno(), os.CLONE_NEWNET)
        return socket.create_server(("127.0.0.1", 3128), backlog=128)

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(listen).result()


def in_background(work, *arguments):
    def run():
        with suppress(OSError):
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()


def relay(source, destination):
    while data := source.recv(1 << 20):
        destination.sendall(data)
    destination.shutdown(socket.SHUT_WR)


def tunnel(client):
    request = b""
    while not request.endswith(b"\r\n\r\n") and (more := client.recv(4096)):
        request += more
    server = socket.create_connection((request.split()[1].decode().partition(":")[0], 443))
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    in_background(relay, client, server)
    relay(server, client)


def serve_proxy(listener):
    while True:
        in_background(tunnel, listener.accept()[0])


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """The laptop has only Python, pip, the wheel and an HTTPS proxy. The hosts have no Python."""
    if reason := why_no_fleet():
        pytest.skip(reason)
    fleet = Fleet(tmp_path_factory.mktemp("projects"))
    fleet.add_hosts(2)
    laptop = fleet.laptop
    shutil.copytree(ROOT / ".conda/python-and-pip", laptop.state / "python", symlinks=True)
    [wheel] = (ROOT / "dist").glob("*.whl")
    laptop.write(wheel.name, wheel.read_bytes())
    for machine in (laptop, *fleet.hosts):
        machine.hide_checkout()
        for program in ("python3", "git", "ssh", "curl", "gcc", "g++"):
            if Path("/usr/bin", program).exists():
                machine.hide(Path("/usr/bin", program).resolve())
    fleet.controller = "clusterctl"
    fleet.environment = {
        "PATH": f"{HOME}/.local/bin:{STATE}/python/bin:/usr/bin:/bin",
        "https_proxy": "http://127.0.0.1:3128",
        **{name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)},
    }
    with listen_on(laptop) as listener:
        in_background(serve_proxy, listener)
        laptop.sh(
            f"python -m pip install --user uv; uv tool install ./{wheel.name}",
            env=fleet.environment,
        )
        yield fleet
    fleet.destroy()
