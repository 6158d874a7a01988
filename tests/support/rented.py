"""What a test host has in common with an instance of EC2."""

import time
from pathlib import Path

from tests.support.machine import STATE
from tests.support.paths import PREFIX
from tests.support.waiting import eventually

METADATA_PORT = 1338


def serve_metadata(host):
    """Points the login at a metadata service on the host's own loopback."""
    server = Path(__file__).with_name("instance_metadata.py")
    host.start(PREFIX / "bin/python", server, METADATA_PORT, STATE, root=True)
    host.write(
        ".bashrc",
        f"export AWS_EC2_METADATA_SERVICE_ENDPOINT=http://127.0.0.1:{METADATA_PORT}/"
        " AWS_EC2_METADATA_DISABLED=false\n",
    )
    eventually(lambda: f":{METADATA_PORT} " in host.sudo("ss -ltn"), what="the metadata service")


def pretend_spot(host):
    serve_metadata(host)
    host.sudo("""
        mkdir /var/net; mount --bind /sys/devices/virtual/net /var/net
        mount -t tmpfs -o mode=755 virtual /sys/devices/virtual; cd /sys/devices/virtual
        mkdir -p net dmi/id; mount --bind /var/net net; echo i-0123456789abcdef0 >dmi/id/board_asset_tag
    """)


def give_notice(host):
    host.write_state("notice", "")


def give_own_etc(host):
    """Lets root write /etc on this host alone."""
    host.sudo(f"""
        [ -d /var/etc ] && exit
        mkdir -p /var/etc/upper /var/etc/work
        mount -t overlay -o lowerdir=/etc,upperdir=/var/etc/upper,workdir=/var/etc/work own /etc
        for file in passwd group hosts nsswitch.conf; do mount --bind {STATE}/$file /etc/$file; done
    """)


def set_end(host, seconds_left):
    give_own_etc(host)
    end = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds_left))
    host.sudo(f"umask 022; mkdir -p /etc/clusterctl; echo {end} >/etc/clusterctl/ends")


def run_user_data(host, text):
    """As cloud-init runs a boothook. The arguments of its timer are left in the host's state."""
    marker, script = text.split("\n", 1)
    assert marker == "#cloud-boothook"
    give_own_etc(host)
    host.install("systemd-run", f'echo "$@" >{STATE}/timer')
    host.sudo(host.write("user-data", script, 0o755))


def give_instance_storage(host, size):
    host.sudo(f"""
        mount -t tmpfs -o mode=755 opt /opt; mkdir -p /opt/dlami/nvme
        mount -t tmpfs -o mode=1777,size={size} nvme /opt/dlami/nvme
    """)
