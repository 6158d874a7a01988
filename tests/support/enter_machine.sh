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
bind() { mount --no-canonicalize --bind "/proc/self/fd/$1" "$2"; }

mount -t tmpfs -o mode=755 machine /var
mount -t tmpfs -o mode=755 machine /home
mount -t tmpfs machine /tmp
mount -t tmpfs machine /dev/shm
mkdir -m 1777 /var/tmp
mkdir /var/empty /var/machine /home/tester
bind "$state_fd" /var/machine
bind "$home_fd" /home/tester
for file in passwd group hosts nsswitch.conf; do bind "$state_fd/$file" "/etc/$file"; done
if [[ -d /etc/ssh ]]; then mount -t tmpfs -o mode=755 machine /etc/ssh; fi

# The test user must reach these even when they lie in a folder that only root may enter.
for folder in "${!visible[@]}"; do
  for ((parent = 2; ; parent++)); do
    above=$(cut -d/ -f"1-$parent" <<<"$folder")
    [[ $above != "$folder" && -d $above ]] || break
    if [[ $(stat -c %A "$above") != *[xt] ]]; then mount -t tmpfs -o mode=755 machine "$above"; fi
  done
done
for folder in "${!visible[@]}"; do
  (umask 022 && mkdir -p "$folder")
  bind "${visible[$folder]}" "$folder"
done

echo "$name" >/proc/sys/kernel/hostname
ip link set lo up
echo ready
cat >/dev/null
