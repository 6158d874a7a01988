"""Jobs under Docker's own daemon, and under podman without root."""

import pytest

from tests.support.containers import BASE, base_archive
from tests.support.fleet import said_by_rank
from tests.support.gpus import report_of
from tests.support.waiting import eventually

SCRIPT = "echo $RANK/$WORLD_SIZE $(ls /usr/bin/apt 2>/dev/null); touch $CLUSTERCTL_JOB_FOLDER/made"


@pytest.mark.parametrize(("engine", "user"), [("docker", "builder"), ("podman", "tester")])
def test_a_job_runs_in_an_image_and_leaves_no_container(fleet, engine, user):
    archive = base_archive(fleet.laptop).read_bytes()
    for host in fleet.hosts:
        if engine == "docker":
            host.sudo("systemctl start docker")
        host.sh(f"{engine} import --change 'ENV PATH=/bin' - {BASE}", user, stdin=archive)
    flags = ("--image", BASE, "-l", user)
    result = fleet.launch(SCRIPT, *flags)
    assert f"by {engine}" in result.err
    assert said_by_rank(result.out) == {0: ["0/2"], 1: ["1/2"]}
    for host in fleet.hosts:
        assert host.sh("stat -c %U .clusterctl/jobs/*/files/made", user).strip() == user

    fleet.launch("sleep 3000", *flags, "--detach")
    for host in fleet.hosts:
        host.sudo("systemctl daemon-reload; sleep 20")  # And the logins have ended.
    assert fleet.status("-l", user)["state"] == "running"
    fleet.run("stop", "-l", user)
    for host in fleet.hosts:
        eventually(lambda host=host: not host.sh(f"{engine} ps --all --quiet", user), 180)
        host.sudo("systemctl stop docker.socket docker containerd")


def test_dockers_gpu_devices_are_named_so_that_systemd_keeps_them(fleet):
    """A wrapper drops --gpus, which needs NVIDIA's toolkit. The device is a second /dev/zero."""
    host = fleet[1]
    wrapper = 'for word; do shift; [ "$word" = --gpus=all ] || set -- "$@" "$word"; done; exec /usr/bin/docker "$@"'
    host.install("docker", wrapper)
    host.install("nvidia-smi", f'echo "{report_of(1)}"')
    host.sudo(
        "systemctl start docker; mknod -m 666 /dev/nvidia0 c 1 5; mknod -m 666 /dev/gdrdrv c 1 5"
    )
    try:
        host.sh(
            f"docker import --change 'ENV PATH=/bin' - {BASE}",
            "builder",
            base_archive(fleet.laptop).read_bytes(),
        )
        result = fleet.launch(
            "ls /dev/nvidia0 /dev/gdrdrv",
            "--gpus",
            1,
            "--image",
            BASE,
            "-l",
            "builder",
            "-w",
            host.name,
        )
        assert said_by_rank(result.out) == {0: ["/dev/gdrdrv", "/dev/nvidia0"]}
    finally:
        host.sudo(
            "rm /usr/local/bin/* /dev/nvidia0 /dev/gdrdrv; systemctl stop docker.socket docker containerd"
        )
