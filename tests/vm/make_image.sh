#!/usr/bin/env bash
# Builds the disk, kernel and initrd of a stock Debian host, unless this script has built them already.
# usage: make_image.sh SUITE FOLDER
set -euo pipefail
suite=$1 out=$2
stamp=$(sha256sum <"${BASH_SOURCE[0]}")
if [[ $(cat "$out/stamp" 2>/dev/null) == "$stamp" ]]; then exit; fi
echo "vm-test: building a Debian $suite image in $out" >&2
rm -rf --one-file-system "$out"
mkdir -p "$out"
tree=$out/tree

packages=(linux-image-amd64 systemd systemd-sysv udev dbus libpam-systemd polkitd openssh-server
  iproute2 nftables sudo kmod procps nfs-kernel-server docker.io apparmor podman uidmap fuse-overlayfs)
if [[ $suite != bookworm ]]; then packages+=(docker-cli); fi
# A small initrd is quick to build, and to unpack under emulation.
# shellcheck disable=SC2016  # mmdebstrap gives each hook the tree as $1.
mmdebstrap --quiet --variant=minbase --include="${packages[*]}" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
  --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
  --setup-hook='echo MODULES=list >"$1/etc/initramfs-tools/conf.d/small"' \
  --customize-hook='printf "%s\n" virtio_pci virtio_blk virtio_net ext4 >>"$1/etc/initramfs-tools/modules"' \
  --customize-hook='chroot "$1" update-initramfs -u' \
  "$suite" "$tree"

ssh-keygen -q -t ed25519 -N '' -f "$out/key"
cp "$out/key.pub" "$tree/etc/ssh/authorized_keys"
chroot "$tree" sh -e <<'SCRIPT'
useradd --create-home --shell /bin/bash --uid 4242 tester
useradd --create-home --shell /bin/bash --groups docker builder
useradd --create-home --shell /bin/bash admin
echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
chmod 644 /etc/ssh/authorized_keys
printf '%s\n' 'AuthorizedKeysFile /etc/ssh/authorized_keys' 'SetEnv AWS_EC2_METADATA_DISABLED=true' \
  >/etc/ssh/sshd_config.d/tests.conf
echo '/dev/vda / ext4 defaults 0 0' >/etc/fstab
echo '127.0.0.1 localhost' >/etc/hosts
rm -f /etc/hostname
: >/etc/resolv.conf
: >/etc/machine-id
# The tests that need these start them.
cd /etc/systemd/system
rm -f ./*.wants/docker* ./*.wants/containerd* ./*.wants/podman* ./*.wants/netavark* ./*.wants/nfs* \
  ./*.wants/rpcbind* ./*.wants/e2scrub* ./*.wants/*.timer
SCRIPT

cp "$tree"/boot/vmlinuz-* "$out/kernel"
cp "$tree"/boot/initrd.img-* "$out/initrd"
mke2fs -q -t ext4 -d "$tree" "$out/disk" 12G
rm -rf --one-file-system "$tree"
echo "$stamp" >"$out/stamp"
