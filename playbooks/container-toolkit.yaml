# NVIDIA's Container Toolkit, so that Docker and Podman can use the GPUs.
sudo: true

vars:
  repository: https://nvidia.github.io/libnvidia-container
  keyring: /usr/share/keyrings/nvidia-container-toolkit-keyring.gpg
  restart_docker: true
  stop_containers: false  # Restart Docker even while it has containers running.

steps:
  - name: tools to add the repository (apt)
    when: os_family == "debian"
    package: [ca-certificates, curl, gnupg]

  - name: the repository's key (apt)
    when: os_family == "debian"
    command: |
      curl -fsSL {{ quote(repository) }}/gpgkey | gpg --dearmor >{{ quote(keyring) }}.new
      chmod 644 {{ quote(keyring) }}.new
      mv {{ quote(keyring) }}.new {{ quote(keyring) }}
    creates: "{{ keyring }}"

  - name: the repository (apt)
    when: os_family == "debian"
    copy:
      dest: /etc/apt/sources.list.d/nvidia-container-toolkit.list
      content: |
        deb [signed-by={{ keyring }}] {{ repository }}/stable/deb/$(ARCH) /
    creates: /etc/apt/sources.list.d/nvidia-container-toolkit.list

  - name: the repository (dnf)
    when: os_family == "redhat"
    command: >-
      curl -fsSL -o /etc/yum.repos.d/nvidia-container-toolkit.repo
      {{ quote(repository) }}/stable/rpm/nvidia-container-toolkit.repo
    creates: /etc/yum.repos.d/nvidia-container-toolkit.repo

  - name: the toolkit
    package: nvidia-container-toolkit

  - name: no container in the way of Docker's restart
    when: restart_docker and systemd and not stop_containers
    command: |
      echo "a restart would stop Docker's containers; wait for them, or give --var stop_containers=true" >&2
      exit 1
    only_if: command -v dockerd && docker ps --quiet | grep .
    unless: grep -q nvidia-container-runtime /etc/docker/daemon.json
  - name: Docker's runtime
    id: docker
    command: nvidia-ctk runtime configure --runtime=docker
    only_if: command -v dockerd
    unless: grep -q nvidia-container-runtime /etc/docker/daemon.json

  - name: restart Docker
    when: changed.docker and restart_docker and systemd
    service: {name: docker, state: restarted}

  - name: Podman's list of devices
    command: nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml
    only_if: command -v podman && nvidia-smi
    unless: nvidia-ctk cdi list | grep nvidia.com/gpu
