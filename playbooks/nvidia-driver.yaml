# NVIDIA's driver, Fabric Manager and persistence, from NVIDIA's repository. Reboots only if told to.
sudo: true

vars:
  branch: 580
  # The open modules cannot drive a V100 or older, and Blackwell has no others.
  open_modules: "{% if not gpus_before_turing %}yes{% endif %}"
  reboot: false
  replace: false  # Whether to touch a host whose driver works.
  distro: >-
    {% if os == "ubuntu" %}ubuntu{{ replace(os_version, ".", "") }}{% elif os == "debian" %}debian{{
    os_major }}{% elif os == "amzn" %}amzn{{ os_major }}{% else %}rhel{{ os_major }}{% endif %}
  platform: '{% if arch == "aarch64" %}sbsa{% else %}{{ arch }}{% endif %}'
  repository: https://developer.download.nvidia.com/compute/cuda/repos/{{ distro }}/{{ platform }}
  wanted: "{% if gpus and (replace or driver_major == 0 or driver_major == branch) %}yes{% endif %}"
  installs: "{% if wanted and (replace or driver_major == 0) %}yes{% endif %}"
  # AL2023 names the packages of each kernel series after it, but for the first.
  amazon_kernel: 'kernel{% if kernel_series != "6.1" %}{{ kernel_series }}{% endif %}'
  kernel_build: '{{ replace(kernel, "." + arch, "") }}'
  # From B200 on, the NVSwitches are not on the PCI bus, but behind a bridge that only root can name.
  has_nvlink5: >-
    grep -lx 0x15b3 /sys/bus/pci/devices/*/vendor | sed 's/vendor$/vpd/' | xargs -r cat | grep -a SW_MNG

steps:
  - name: a known system
    when: installs and not (os in ["ubuntu", "debian", "rhel", "rocky", "almalinux", "amzn"])
    fail: NVIDIA has no repository for {{ os }}

  - name: modules that can drive these GPUs
    when: installs and gpus_before_turing and open_modules
    fail: the open kernel modules cannot drive a GPU before Turing; leave open_modules out

  - name: a branch that can drive these GPUs
    when: installs and gpus_before_turing and branch > 580
    fail: 580 is the last branch for a GPU before Turing; give --var branch=580

  - name: kernel headers (apt)
    when: installs and os_family == "debian"
    package: [ca-certificates, curl, "linux-headers-{{ kernel }}"]

  - name: NVIDIA's repository (apt)
    when: installs and os_family == "debian"
    command: |
      folder=$(mktemp -d)
      trap 'rm -r "$folder"' EXIT
      curl -fsSL -o "$folder/keyring.deb" {{ quote(repository) }}/cuda-keyring_1.1-1_all.deb
      apt-get -y -o DPkg::Lock::Timeout=600 install "$folder/keyring.deb"
    creates: /usr/share/keyrings/cuda-archive-keyring.gpg

  # By itself, because apt reads the pin before it installs anything.
  - name: keep to one branch (apt)
    when: installs and os_family == "debian"
    package: nvidia-driver-pinning-{{ branch }}

  - name: EPEL, which has DKMS
    when: installs and os in ["rocky", "almalinux"]
    package: epel-release

  - name: EPEL, which RHEL does not carry
    when: installs and os == "rhel"
    command: dnf -y install https://dl.fedoraproject.org/pub/epel/epel-release-latest-{{ os_major }}.noarch.rpm
    unless: rpm --query epel-release

  - name: kernel headers (dnf)
    when: installs and os_family == "redhat" and os != "amzn"
    package: ["kernel-devel-{{ kernel }}", dkms]

  # The driver needs DRM modules that Amazon Linux leaves out.
  - name: kernel headers and modules (Amazon Linux)
    when: installs and os == "amzn"
    package:
      - "{{ amazon_kernel }}-devel-{{ kernel_build }}"
      - "{{ amazon_kernel }}-headers-{{ kernel_build }}"
      - "{{ amazon_kernel }}-modules-extra-{{ kernel_build }}"
      - "{{ amazon_kernel }}-modules-extra-common-{{ kernel_build }}"
      - dkms

  - name: NVIDIA's repository (dnf)
    when: installs and os_family == "redhat"
    command: curl -fsSL -o /etc/yum.repos.d/cuda-{{ distro }}.repo {{ quote(repository) }}/cuda-{{ distro }}.repo
    creates: /etc/yum.repos.d/cuda-{{ distro }}.repo

  # Version 10 has no module streams, and gets the newest branch.
  - name: keep to one branch (dnf)
    when: installs and os_family == "redhat" and os_major != 10
    command:
      run: dnf -y module reset nvidia-driver && dnf -y module enable "nvidia-driver:$STREAM"
      env:
        STREAM: "{{ branch }}-{% if open_modules %}open{% else %}dkms{% endif %}"
    unless: grep -qx "stream=$STREAM" /etc/dnf/modules.d/nvidia-driver.module

  - name: the driver
    id: driver
    when: installs
    package: "{% if open_modules %}nvidia-open{% else %}cuda-drivers{% endif %}"

  # Its version must be the driver's, so one that came with an image is left alone.
  - name: Fabric Manager
    when: installs
    package: >-
      {% if branch >= 580 %}nvidia-fabricmanager{% elif os_family == "debian" %}nvidia-fabricmanager-{{
      branch }}{% else %}nvidia-fabric-manager{% endif %}
    only_if: &has_switches test {{ nvswitches }} -gt 0 || {{ has_nvlink5 }}

  - name: NVLink 5's subnet manager
    when: installs
    package: [nvlsm, infiniband-diags]
    only_if: "{{ has_nvlink5 }}"

  - name: the module that it talks through
    when: installs
    command: modprobe ib_umad && echo ib_umad >/etc/modules-load.d/nvlsm.conf
    creates: /etc/modules-load.d/nvlsm.conf
    only_if: "{{ has_nvlink5 }}"

  # Libfabric opens libcudart.so to reach GPU memory, and only this package has that name.
  - name: CUDA's runtime, for EFA
    when: installs and efa_devices
    package: >-
      cuda-cudart-{% if os_family == "debian" %}dev{% else %}devel{% endif %}-{% if
      distro in ["debian13", "rhel10"] %}13-0{% else %}12-9{% endif %}

  - name: reboot into the new driver
    when: reboot and wanted
    reboot:
    unless: nvidia-smi

  - name: start Fabric Manager
    when: wanted and systemd
    service: {name: nvidia-fabricmanager, enabled: true, state: started}
    only_if: *has_switches

  - name: persistence
    when: wanted and systemd
    service: {name: nvidia-persistenced, enabled: true, state: started}

  - name: the driver answers
    when: changed.driver
    command: nvidia-smi || { echo "it needs a reboot; add --var reboot=true" >&2; false; }
