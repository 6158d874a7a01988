"""The steps that go through systemd, and the `tuning` playbook."""

from tests.support.fleet import said_by_rank

AS_ADMIN = ("-l", "admin")
PLAYBOOK = """
sudo: true
steps:
  - copy:
      dest: /etc/systemd/system/demo.service
      content: |
        [Service]
        ExecStart=/bin/sleep infinity
        [Install]
        WantedBy=multi-user.target
  - {service: {name: demo, enabled: true, state: started}, id: demo}
  - {reboot: , when: changed.demo}
"""
TUNED_FILES = (
    "/etc/sysctl.d/99-zz-clusterctl.conf /etc/security/limits.d/99-zz-clusterctl.conf"
    " /etc/systemd/logind.conf.d/clusterctl.conf"
)


def test_tuning_and_a_service_take_effect_at_once_and_outlast_a_reboot(fleet):
    for host in fleet.hosts:
        host.sudo("rm -f /etc/systemd/logind.conf.d/tests.conf")
        host.sudo(
            "sed -i 's/^#KillUserProcesses=.*/KillUserProcesses=yes/' /etc/systemd/logind.conf"
        )
        host.sudo("systemctl restart systemd-logind")
    show = "echo $(ulimit -l) $(ulimit -Hn) $(cat /proc/sys/net/core/somaxconn)"
    show += " $(loginctl show-session | grep -E '^(KillUserProcesses|RemoveIPC)=')"
    tuned = dict.fromkeys((0, 1), ["unlimited 1048576 65535 KillUserProcesses=no RemoveIPC=no"])
    try:
        assert "2 changed" in fleet.run("bootstrap", "tuning", *AS_ADMIN).out
        assert said_by_rank(fleet.launch(show).out) == tuned

        boots = [host.boot_id() for host in fleet.hosts]
        fleet.laptop.write("demo.yaml", PLAYBOOK)
        hosts = fleet.run("bootstrap", "demo.yaml", "--json", *AS_ADMIN).json["hosts"]
        assert [host["changed"] for host in hosts] == [3, 3]
        for host, boot in zip(fleet.hosts, boots, strict=True):
            assert host.sudo("cat /proc/sys/kernel/random/boot_id").encode() != boot
            host.await_boot()
        for name in ("demo.yaml", "tuning"):
            assert "0 changed" in fleet.run("bootstrap", name, *AS_ADMIN).out
        assert said_by_rank(fleet.launch(show).out) == tuned
    finally:
        for host in fleet.hosts:
            host.sudo(f"rm -f {TUNED_FILES}; sed -i /^KillUserProcesses/d /etc/systemd/logind.conf")
            host.set_logind()


def test_a_service_that_does_not_start_fails_its_step(fleet):
    fleet.laptop.write("absent.yaml", "{sudo: true, steps: [{service: absent}]}")
    result = fleet.run("bootstrap", "absent.yaml", *AS_ADMIN, expect=1)
    assert "absent.service not found" in result.out + result.err
