# Limits, sysctls and lingering for RDMA and for detached jobs.
sudo: true

vars:
  open_files: 1048576
  socket_buffer_bytes: 268435456

steps:
  - name: let RDMA pin memory, and ranks open many files
    limits:
      memlock: unlimited
      nofile: "{{ open_files }}"

  # A leading - skips a kernel, or a container, that lacks the setting.
  - name: socket buffers and backlogs for fast networks
    sysctl:
      -net.core.rmem_max: "{{ socket_buffer_bytes }}"
      -net.core.wmem_max: "{{ socket_buffer_bytes }}"
      -net.ipv4.tcp_rmem: "4096 131072 {{ socket_buffer_bytes }}"
      -net.ipv4.tcp_wmem: "4096 16384 {{ socket_buffer_bytes }}"
      -net.core.somaxconn: 65535  # Every rank calls the first host at once.

  - name: keep logind from ending jobs, or removing their shared memory, at logout
    id: logind
    when: systemd
    copy:
      dest: /etc/systemd/logind.conf.d/clusterctl.conf
      content: |
        [Login]
        KillUserProcesses=no
        RemoveIPC=no

  # A restart would end desktop sessions.
  - name: have logind read that
    when: changed.logind
    command: systemctl kill --kill-who=main --signal=SIGHUP systemd-logind

  - name: lingering
    when: systemd
    command: loginctl enable-linger {{ quote(user) }}
    creates: /var/lib/systemd/linger/{{ user }}
