# AWS's Elastic Fabric Adapter: its driver, Libfabric and the NCCL plugin, on hosts that have one.
sudo: true

vars:
  version: 1.50.0
  site: https://efa-installer.amazonaws.com
  fingerprint: 4E9091BCBB97A96B26B15E59A05480B1DD2D3CCC  # Of the key that AWS signs it with.
  reboot: false

steps:
  - name: tools to fetch and verify the installer
    when: efa_devices and os_family == "debian"
    package: [ca-certificates, curl, gnupg]

  - name: the EFA software
    id: installer
    when: efa_devices
    command: |
      folder=$(mktemp -d)
      trap 'rm -rf "$folder"' EXIT
      cd "$folder"
      archive=aws-efa-installer-{{ quote(version) }}.tar.gz
      for file in aws-efa-installer.key "$archive" "$archive.sig"; do
        curl -fsSLO {{ quote(site) }}/"$file"
      done
      gpg --homedir . --batch --no-autostart --import aws-efa-installer.key
      gpg --homedir . --batch --status-fd 1 --verify "$archive.sig" "$archive" |
        grep 'VALIDSIG .*'{{ quote(fingerprint) }}
      tar -xf "$archive"
      cd aws-efa-installer
      ./efa_installer.sh -y --mpi=openmpi5
    # Older installers left the NCCL plugin out.
    unless: test -e /opt/amazon/efa/bin/fi_info{% if gpus %} && ldconfig -p | grep libnccl-net{% endif %}

  - name: reboot into its driver
    when: changed.installer and reboot
    reboot:

  - name: Libfabric sees the adapter
    when: changed.installer
    command: /opt/amazon/efa/bin/fi_info -p efa -t FI_EP_RDM

  - name: Libfabric can use GPU memory
    when: changed.installer and driver_major > 0
    command: |
      /opt/amazon/efa/bin/fi_info -p efa -c FI_HMEM >/dev/null ||
        { echo "it cannot; it needs libcudart.so of a CUDA toolkit on the loader's path" >&2; false; }
