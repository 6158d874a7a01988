"""AWS for a test fleet: moto on the laptop, and the real aws CLI."""

import atexit
import base64
import functools
import json
import shlex
import subprocess
import threading
import time
from pathlib import Path

import pytest

from tests.support.fleet import SUBNET
from tests.support.host import make_key
from tests.support.machine import STATE
from tests.support.paths import CLOUD
from tests.support.rented import run_user_data
from tests.support.waiting import eventually

ADDRESS, PORT = f"{SUBNET}.254", 5000
CONFIG = (
    f"[default]\nregion = us-east-1\nendpoint_url = http://{ADDRESS}:{PORT}\nmax_attempts = 1\n"
)
CREDENTIALS = "[default]\naws_access_key_id = testing\naws_secret_access_key = testing\n"


def require_cloud_tools():
    if not (CLOUD / "bin/aws").exists():
        pytest.skip("./dev test installs tests/cloud.yml, which is missing")


@functools.cache
def cli_socket(folder):
    """Of this process's server of the CLI."""
    path = folder / "aws.sock"
    server = subprocess.Popen(
        [CLOUD / "bin/python", "-P", Path(__file__).with_name("aws_server.py"), path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"AWS_EC2_METADATA_DISABLED": "true", "LC_ALL": "C.UTF-8"},
    )
    atexit.register(server.communicate)
    assert server.stdout.readline() == b"ready\n"
    return path


class Aws:
    def __init__(self, fleet, scripted=False):
        require_cloud_tools()
        self.fleet = fleet
        self.folder = fleet.laptop.state
        self.script()
        server = [CLOUD / "bin/python", Path(__file__).with_name("aws_endpoint.py"), ADDRESS, PORT]
        with (self.folder / "moto.log").open("w") as log:
            folder = [STATE] if scripted else []
            fleet.laptop.start(*server, *folder, root=True, stdout=log, stderr=subprocess.STDOUT)
        self.give_cli(fleet.laptop)
        eventually(lambda: f":{PORT}" in fleet.laptop.sudo("ss -ltn"), 60, "moto")

    def give_cli(self, machine, credentials=True):
        if not (machine.state / "aws.sock").exists():
            (machine.state / "aws.sock").hardlink_to(cli_socket(self.fleet.folder.parent))
        cli = f"{CLOUD}/bin/python -IS {Path(__file__).with_name('aws_client.py')} {STATE}/aws.sock"
        machine.install("aws", f'AWS_EC2_METADATA_DISABLED=true exec {cli} "$@"')
        machine.write(".aws/config", CONFIG)
        machine.write(".aws/credentials", CREDENTIALS if credentials else "")

    def cli(self, *words):
        return self.fleet.laptop.sh(shlex.join(["aws", *map(str, words)]))

    def boto(self, code):
        """Runs Python with the clients `ec2` and `s3`, and returns its `result`."""
        head = "import boto3, json; ec2, s3, result = boto3.client('ec2'), boto3.client('s3'), None"
        script = f"{head}\n{code}\nprint(json.dumps(result, default=str))"
        return json.loads(self.fleet.laptop.sh(shlex.join([f"{CLOUD}/bin/python", "-c", script])))

    def put(self, objects):
        """Into the bucket `lab`, which it makes: {key: bytes or text}."""
        self.fleet.laptop.sh("rm -rf seed; mkdir seed")
        for key, content in objects.items():
            self.fleet.laptop.write(f"seed/{key}", content)
        self.fleet.laptop.sh("aws s3 mb s3://lab; aws s3 cp --quiet --recursive seed s3://lab")

    def stored(self, prefix=""):
        listing = ("s3api", "list-objects-v2", "--bucket=lab", f"--prefix={prefix}")
        return json.loads(self.cli(*listing, "--query=Contents[].Key")) or []

    def download(self, key):
        self.cli("s3", "cp", "--quiet", f"s3://lab/{key}", "download")
        return self.fleet.laptop.home / "download"

    def script(self, **script):
        (self.folder / "script.json").write_text(json.dumps(script))

    def requests(self, action):
        lines = (self.folder / "requests.jsonl").read_text().splitlines()
        return [one for one in map(json.loads, lines) if one["Action"] == action]

    def rent_out_hosts(self, has_cloud_init=True, **script):
        """Makes the test hosts the next instances, which only a new key pair opens."""
        for old in (*self.folder.glob("rented_key*"), *self.folder.glob("console-*")):
            old.unlink()
        public = make_key(self.folder / "rented_key")
        for host in self.fleet.hosts:
            host.authorize(public)
        (self.fleet.laptop.home / "hosts").unlink()
        addresses = [host.address for host in self.fleet.hosts]
        self.script(addresses=addresses, key=(self.folder / "rented_key").read_text(), **script)
        for host in self.fleet.hosts:
            (self.folder / f"user-data-{host.address}").unlink(missing_ok=True)
            threading.Thread(target=self._boot, args=(host, has_cloud_init), daemon=True).start()

    def _boot(self, host, has_cloud_init):
        user_data = self.folder / f"user-data-{host.address}"
        while not user_data.exists():
            if not host.is_on():
                return
            time.sleep(0.1)
        if has_cloud_init and (text := user_data.read_text()):
            run_user_data(host, base64.b64decode(text).decode())
        (self.folder / f"console-{host.address}").write_text(host.host_key)

    def resources(self):
        """All that exists in EC2 but its defaults."""
        return self.boto("""
instances = [one for group in ec2.describe_instances()['Reservations'] for one in group['Instances']]
result = {
    'instances': sorted(one['InstanceId'] for one in instances if one['State']['Name'] != 'terminated'),
    'groups': sorted(one['GroupName'] for one in ec2.describe_security_groups()['SecurityGroups'] if one['GroupName'] != 'default'),
    'keys': sorted(one['KeyName'] for one in ec2.describe_key_pairs()['KeyPairs']),
    'addresses': sorted(one['PublicIp'] for one in ec2.describe_addresses()['Addresses']),
}""")


NOTHING = {"instances": [], "groups": [], "keys": [], "addresses": []}
