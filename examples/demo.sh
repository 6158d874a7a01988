#!/usr/bin/env bash
# Runs check, train and tail against two real sshd on loopback, and removes all that it made.
# usage: examples/demo.sh BIN_FOLDER     (`./dev demo` builds first, and then runs this)
set -euo pipefail

bin=$(cd "$1" && pwd)
sshd=$(command -v sshd)

# An sshd that root starts insists on an account and a folder of its own. Where the machine has
# none, they are made in a private view of the filesystem.
if ((EUID == 0)) && ! { id sshd && [[ -d /var/empty ]]; } &>/dev/null; then
  if ! unshare --mount true 2>/dev/null; then
    echo "demo: as root, sshd needs an sshd account and /var/empty; run the demo as another user" >&2
    exit 1
  fi
  # shellcheck disable=SC2016  # The inner shell expands these.
  exec unshare --mount bash -ec '
    exec {var}</var
    mount -t tmpfs -o mode=755 demo /var
    for entry in /proc/self/fd/"$var"/*/; do
      name=$(basename "$entry")
      mkdir "/var/$name"
      mount --no-canonicalize --rbind "$entry" "/var/$name"
    done
    mkdir -p /var/empty
    { cat /etc/passwd; echo "sshd:x:65533:65533::/var/empty:/bin/false"; } >/var/passwd
    mount --bind /var/passwd /etc/passwd
    exec "$@" {var}<&-' demo "$0" "$bin"
fi

work=$(mktemp -d)
servers=()
clean_up() {
  "$bin/clusterctl" stop &>/dev/null || true
  if ((${#servers[@]} > 0)); then kill "${servers[@]}" 2>/dev/null || true; fi
  wait
  rm -rf "$work"
}

# Everything that ssh and clusterctl would keep in the home folder goes to a throwaway one.
export HOME=$work/laptop
unset SSH_AUTH_SOCK
mkdir -p "$HOME/.ssh"
cd "$HOME"
trap clean_up EXIT
ssh-keygen -q -t ed25519 -N '' -f "$HOME/.ssh/id_ed25519"

# Starts an sshd on port $2 for the host called $1. Fails if the port is taken.
start_sshd() {
  local folder=$work/$1 server
  : >"$folder/log"
  "$sshd" -D -f /dev/null -E "$folder/log" -h "$folder/key" -o "ListenAddress=127.0.0.1:$2" \
    -o PidFile=none -o StrictModes=no -o PermitUserRC=no -o AuthenticationMethods=publickey \
    -o "AuthorizedKeysFile=\"$HOME/.ssh/id_ed25519.pub\"" -o "SetEnv=\"HOME=$folder\"" &
  server=$!
  for _ in {1..200}; do
    if grep -q 'Server listening' "$folder/log"; then
      servers+=("$server")
      return
    fi
    kill -0 "$server" 2>/dev/null || return 1
    sleep 0.05
  done
  kill "$server"
  return 1
}

add_host() {
  local port
  mkdir "$work/$1"
  ssh-keygen -q -t ed25519 -N '' -f "$work/$1/key"
  for _ in {1..5}; do
    port=$((20000 + RANDOM % 10000))
    if start_sshd "$1" "$port"; then
      printf 'Host %s\n  HostName 127.0.0.1\n  Port %s\n' "$1" "$port" >>"$HOME/.ssh/config"
      return
    fi
  done
  echo "demo: sshd did not start: $(cat "$work/$1/log")" >&2
  exit 1
}

show() {
  printf '\n$ clusterctl %s\n' "$*"
  "$bin/clusterctl" "$@"
}

add_host node1
add_host node2
echo 'node[1-2]' >hosts

show check hosts
show train --procs 2 --synthetic --detach --model resnet18 --image-size 64 --steps 60 --display-every 10
show tail
show wait
