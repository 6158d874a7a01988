"""Each host's login and groups are those that ansible-inventory gives."""

import json
import os
import random
import shutil
import subprocess

import pytest

from tests.support.paths import BIN

INI = """; The lab
lone.example.com:2201
[a100]
gpu[01:03] ansible_user=ubuntu   # three of them
rack-[a:b]-[0:4:2] ansible_port="2202"
[h100]
big ansible_host=192.0.2.7 note="two words" ansible_user='root'
gpu02 ansible_port=2203
[empty]
[gpu:children]
a100
h100
[gpu:vars]
ansible_user = "lab"
ansible_port=2204 # a comment
[all:vars]
ansible_user=everyone
"""
YAML = """---
# The lab
all:
  vars: {ansible_user: everyone}
  hosts:
    "lone.example.com:2201":
  children:
    site:
      children:
        gpu:
          vars: &login {ansible_user: lab, ansible_port: 2204}
          children:
            a100:
              hosts:
                gpu[01:03]: {ansible_user: ubuntu, disks: [a, b]}
            h100:
              vars:
                <<: *login
                ansible_user: root
              hosts:
                big: {ansible_host: "2001:db8::7"}
                gpu02:
    empty:
"""
BESIDE = {
    "group_vars/all.yml": "ansible_port: 2300\n",
    "group_vars/a100/login.yaml": "ansible_port: 2301\n",
    "host_vars/big": "ansible_user: own\n",
}
AS_SAVED = {
    "Windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n\r\n")).encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: text.replace(" ansible_", "\tansible_").replace("\n[", "\t\n\t[").encode(),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """With an `ssh` that reaches nothing, and says in place of a banner how it would log in."""
    if not shutil.which("ansible-inventory"):
        pytest.skip("ansible-core is not installed")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ssh").write_text(
        '#!/bin/sh\nwhile [ "$1" != -- ]; do case $1 in -l) u=$2;; -p) p=$2;; esac; shift; done\n'
        'echo "login $u@$2:$p" >&2; exit 255\n'
    )
    (tmp_path / "bin/ssh").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    return tmp_path


def ours(source, group="all"):
    check = [
        BIN / "clusterctl",
        "check",
        "--json",
        "--transport=ssh",
        "-f",
        source,
        "-w",
        f"@{group}",
    ]
    answer = json.loads(subprocess.run(check, capture_output=True).stdout)
    if "error" in answer:
        assert answer["error"]["message"] == "no host is left"
    hosts = answer.get("hosts", [])
    return {host["name"]: host["findings"][0]["message"].split("login ")[1] for host in hosts}


def ansibles(source):
    listing = subprocess.run(
        ["ansible-inventory", "--list", "-i", source], stdin=subprocess.DEVNULL, capture_output=True
    )
    return json.loads(listing.stdout)


def assert_agrees(source, listing):
    def members(group):
        own = listing.get(group, {})
        return set(own.get("hosts", ())).union(*map(members, own.get("children", ())))

    def login(host):
        get = listing["_meta"]["hostvars"].get(host, {}).get
        return f"{get('ansible_user', '')}@{get('ansible_host', host)}:{get('ansible_port', '')}"

    assert members("all")
    for group in {*listing, *listing["all"]["children"]} - {"_meta"}:
        assert ours(source, group) == {host: login(host) for host in members(group)}, group


@pytest.mark.parametrize("name, text", [("hosts", INI), ("hosts.yml", YAML)], ids=["ini", "yaml"])
def test_an_inventory_reads_as_in_ansible_however_it_was_saved(folder, name, text):
    (folder / name).write_text(text)
    assert_agrees(name, ansibles(name))
    for path, content in BESIDE.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(content)
    listing = ansibles(name)
    for way, save in AS_SAVED.items():
        # YAML allows no tab in an indent.
        (folder / name).write_bytes(
            save(text) if text is INI or way != "tabs" else text.replace(": ", ":\t").encode()
        )
        assert_agrees(name, listing)


def test_random_groups_give_variables_ansibles_precedence(folder):
    chance = random.Random(19)
    lines = []
    for tree in range(4):
        groups = [f"{chance.choice('abc')}{tree}{number}" for number in range(6)]
        for number, group in enumerate(groups):
            hosts = chance.sample([f"n{tree}{host}" for host in range(6)], 2)
            lines += [f"[{group}]", *hosts, f"[{group}:children]"]
            lines += [child for child in groups[number + 1 :] if chance.random() < 0.3]
            settings = [f"ansible_user=u{group}", f"ansible_port={number + 1}"]
            settings.append(f"ansible_group_priority={chance.randint(0, 3)}")
            lines += [f"[{group}:vars]", *chance.sample(settings, 2)]
    (folder / "random.ini").write_text("\n".join(lines))
    assert_agrees("random.ini", ansibles("random.ini"))


def test_other_sources_go_through_ansible_inventory(folder):
    (folder / "parts").mkdir()
    (folder / "parts/01-hosts").write_text(INI)
    (folder / "parts/02-more.yml").write_text(
        "plugin: constructed\ngroups: {rooted: ansible_user == 'root'}\n"
    )
    listing = ansibles("parts")
    assert listing["rooted"]["hosts"] == ["big"]
    assert ours("parts", "rooted") == {"big": "root@192.0.2.7:2204"}
    (folder / "saved.json").write_text(json.dumps(listing))
    assert_agrees("saved.json", listing)

    (folder / "script").write_text("#!/bin/sh\necho the API is down >&2; exit 1\n")
    (folder / "script").chmod(0o755)
    (folder / "parts/reboot-all").write_text("#!/bin/sh\ntouch ~/ran\n")
    (folder / "parts/reboot-all").chmod(0o755)
    slip = subprocess.run([BIN / "clusterctl", "check", "parts"], capture_output=True, text=True)
    assert "reboot-all" in slip.stderr and not (folder / "ran").exists()
    failed = subprocess.run([BIN / "clusterctl", "check", "script"], capture_output=True, text=True)
    assert failed.returncode == 2 and "the API is down" in " ".join(failed.stderr.split())
