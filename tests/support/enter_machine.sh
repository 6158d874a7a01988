#!/usr/bin/env bash
# Turns fresh namespaces into a machine, then waits, as its init, until standard input closes.
# usage: enter_machine.sh HOSTNAME STATE_FOLDER HOME_FOLDER VISIBLE_FOLDER...
set -eu
name=$1 state=$2 home=$3
shift 3

# These may lie under what is about to be covered, so take hold of them first.
exec {state_fd}<"$state" {home_fd}<"$home"
declare -A visible
for folder; do
  exec {fd}<"$folder"
  visible[$folder]=$fd
done

# In one run of mount, which is slow to start.
{
  for folder in /var /home /var/empty; do echo "machine $folder tmpfs mode=755,X-mount.mkdir"; done
  if [[ -d /etc/ssh ]]; then echo "machine /etc/ssh tmpfs mode=755"; fi
  echo "machine /tmp tmpfs defaults"
  echo "machine /dev/shm tmpfs defaults"
  echo "/proc/self/fd/$state_fd /var/machine none bind,X-mount.mkdir"
  echo "/proc/self/fd/$home_fd /home/tester none bind,X-mount.mkdir"
  for file in passwd group hosts nsswitch.conf; do echo "/var/machine/$file /etc/$file none bind"; done
} >"$state/fstab"
mount --no-canonicalize --all --fstab "$state/fstab"
mkdir -m 1777 /var/tmp

# The test user must reach these even when they lie in a folder that only root may enter.
for folder in "${!visible[@]}"; do
  IFS=/ read -ra parts <<<"${folder%/*}"
  above=
  for part in "${parts[@]:1}"; do
    above+=/$part
    [[ -d $above ]] || break
    if [[ $(stat -c %A "$above") != *[xt] ]]; then mount -t tmpfs -o mode=755 machine "$above"; fi
  done
done
for folder in "${!visible[@]}"; do
  [[ -d $folder ]] || (umask 022 && mkdir -p "$folder")
  mount --no-canonicalize --bind "/proc/self/fd/${visible[$folder]}" "$folder"
done

echo "$name" >/proc/sys/kernel/hostname
ip link set lo up
echo ready
read -r _ || true
