# The errors that clusterctl knows. docs/failures.md has the format, and how to add your own.

# The GPU and its driver
- name: cuda.out_of_memory
  match: [CUDA out of memory, "CUDA error: out of memory"]
  fix: lower the batch size, or see with nvidia-smi what else is on that GPU
- name: cuda.ecc
  match: uncorrectable ECC error
  fault: host
  fix: reset that GPU, and replace it if this comes again
- name: cuda.device_ordinal
  match: invalid device ordinal
  fault: program
  fix: choose the GPU by LOCAL_RANK, not by RANK or a fixed number
- name: cuda.architecture
  match: no kernel image is available for execution
  fault: program
  fix: install a build that was compiled for this GPU
- name: cuda.old_driver
  match: CUDA driver version is insufficient
  fault: host
  fix: upgrade that host's driver, or use a build for an older CUDA
- name: cuda.driver_mismatch
  match: Driver/library version mismatch
  fault: host
  fix: reboot that host, whose driver was upgraded while it ran
- name: cuda.fabric_manager
  match: system not yet initialized
  fault: host
  fix: start nvidia-fabricmanager there, in the driver's version
- name: cuda.assert
  match: device-side assert triggered
  fault: program
  fix: look for a label or an index that is out of range; CUDA_LAUNCH_BLOCKING=1 shows where
- name: cuda.illegal_access
  match: an illegal memory access was encountered
  fix: find the kernel with CUDA_LAUNCH_BLOCKING=1; if it stays with one GPU, suspect that GPU
- name: cuda.busy
  match: busy or unavailable
  fault: host
  fix: end whatever holds that GPU in exclusive mode, or reset it

# NCCL
- name: nccl.shared_memory
  match: [Error while creating shared memory segment, failed to extend /dev/shm/nccl-]
  fault: host
  fix: enlarge or empty /dev/shm there (in Docker, --shm-size)
- name: nccl.interface
  match: no socket interface found
  fault: program
  fix: leave NCCL_SOCKET_IFNAME to clusterctl, and choose the network with --interface
- name: nccl.duplicate_gpu
  match: [Duplicate GPU detected, Multiple Ranks are using the same GPU]
  fault: program
  fix: call torch.cuda.set_device(LOCAL_RANK) before the first collective
- name: nccl.memlock
  match: ibv_reg_mr...Cannot allocate memory
  fault: host
  fix: make memlock unlimited for SSH logins there
- name: nccl.acs
  match: Got completion...vendor err 81
  fault: host
  fix: turn PCIe ACS off on that host; NCCL_NET_GDR_LEVEL=0 confirms the cause
- name: nccl.no_route
  match: onnect to...No route to host
  fix: open the firewall between the hosts, or choose another network with --interface
- name: nccl.size_mismatch
  match: "message truncated : receiving"
  fault: program
  fix: give every rank the same tensor sizes, NCCL settings and NCCL version
- name: nccl.version
  match: Mismatched NCCL version detected
  fault: program
  fix: install the same environment on every host
- name: nccl.nvls
  match: [nvls.cc...invalid argument, Failed to bind NVLink SHARP]
  fault: host
  fix: reboot that host; until then set NCCL_NVLS_ENABLE=0
- name: nccl.rdma_retries
  match: Got completion...vendor err 129
  fault: peer
  fix: if the peer was alive, check NCCL_IB_GID_INDEX and the link between the two
- name: nccl.peer
  match:
    - Connection closed by remote peer
    - remote process exited or there was a network error
    - Got completion...vendor err 249
  fault: peer
  fix: read the log of the peer that it names
- name: nccl.watchdog
  match: Watchdog caught collective operation timeout
  fault: peer
  fix: look for a rank that did not print this, or whose SeqNum differs

# Open MPI
- name: mpi.slots
  match: There are not enough slots available
  fault: program
  fix: take the mapping out of --mpi-options
- name: mpi.address
  match: received unexpected process identifier
  fault: program
  fix: leave btl_tcp_if_include to clusterctl, and choose the network with --interface
- name: mpi.no_path
  match: unable to reach each other
  fix: open the firewall between the hosts, or choose another network with --interface
- name: mpi.builds
  match: [unpack would read past end of buffer, UNPACK_READ_PAST_END_OF_BUFFER]
  fault: program
  fix: install the same build of Open MPI, PMIx and hwloc on every host

# PyTorch and Python
- name: torch.loopback
  match: connect [127.0.1.1]
  fault: program
  fix: leave GLOO_SOCKET_IFNAME and MASTER_ADDR to clusterctl
- name: torch.port
  match: The server socket has failed to listen
  fix: use the MASTER_PORT that the rank is given, not a fixed one
- name: torch.worker_bus_error
  match: "DataLoader worker...signal: Bus error"
  fix: enlarge /dev/shm there, or use fewer data workers
- name: torch.worker_killed
  match: "DataLoader worker...signal: Killed"
  fix: the host may be out of memory, so use fewer data workers or smaller batches
- name: torch.remove_ipc
  match: could not unlink the shared memory file
  fix: run loginctl enable-linger there
- name: torch.open_files
  match: [received 0 items of ancdata, Too many open files]
  fix: raise the hard limit on open files there (ulimit -Hn)
- name: disk.full
  match:
    - PytorchStreamWriter failed writing file
    - "Error: [Errno 28] No space left on device"
    - "Error: [Errno 122] Disk quota exceeded"
  fix: free some space there; clusterctl clean removes old jobs
- name: torch.bad_checkpoint
  match: PytorchStreamReader failed reading zip archive
  fault: program
  fix: go on from the checkpoint before it, and save under another name and then rename
- name: torch.host_memory
  match: "DefaultCPUAllocator: can't allocate memory"
  fix: see whether the size that it asks for is sensible, and how much memory the host has
- name: python.module
  match: "ModuleNotFoundError: No module named"
  fix: install it there, or name the environment that has it with --env
- name: torch.peer
  match:
    - Connection closed by peer
    - "gloo...Connection reset by peer"
    - "gloo...Broken pipe"
    - "Timed out waiting...for recv operation"
    - "Timed out waiting...for send operation"
    - "DistNetworkError: "
  fault: peer
  fix: read the log of the peer that it names

# The kernel's log
- name: xid.off_the_bus
  match: "Xid (...): 79,"
  kernel: true
  fault: host
  fix: power-cycle that host, and have its PCIe slot, power and cooling checked
- name: xid.ecc
  match: ["Xid (...): 48,", "Xid (...): 64,", "Xid (...): 94,", "Xid (...): 95,"]
  kernel: true
  fault: host
  fix: reset that GPU, and replace it if its rows cannot be remapped
- name: xid.firmware
  match: ["Xid (...): 119,", "Xid (...): 120,"]
  kernel: true
  fault: host
  fix: reset that GPU or reboot the host, since its firmware hangs
- name: xid.nvlink
  match: ["Xid (...): 74,", "Xid (...): 149,", "SXid (...): ..., Fatal"]
  kernel: true
  fault: host
  fix: reset that host's GPUs and NVSwitches, and have its links checked
- name: xid.program
  match: ["Xid (...): 13,", "Xid (...): 31,", "Xid (...): 43,"]
  kernel: true
  fix: look for a bad memory access with compute-sanitizer; the GPU is most likely fine
