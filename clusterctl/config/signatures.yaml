# The errors that clusterctl knows. docs/failures.md has the format, and how to add your own.
# Those of the kernel's log are in common/model/xid.hpp, which `check` uses too.

# The GPU and its driver
- name: cuda.out_of_memory
  match: [CUDA out of memory, "CUDA error: out of memory"]
  fix: lower the batch size, or see with nvidia-smi what else is on that GPU
- name: cuda.ecc
  match: uncorrectable ECC error
  fault: host
  fix: reset that GPU, and replace it if this comes again
- name: cuda.nvlink
  match: uncorrectable NVLink error
  fault: host
  fix: see nvidia-smi nvlink -e there, and reset the GPUs
- name: cuda.peer_memory
  match: Invalid access of peer GPU memory over nvlink
  fix: see whether another rank died first; if none did, look for an Xid on that host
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
  match: [an illegal memory access was encountered, unspecified launch failure]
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
  match: [Got completion...vendor err 81, Got completion...vendor_err=81]
  fault: host
  fix: turn PCIe ACS off on that host; NCCL_NET_GDR_LEVEL=0 confirms the cause
- name: nccl.rdma_connect
  match: ibv_modify_qp failed
  fix: >-
    an RDMA port cannot reach its peer; name the ports that can with --setenv NCCL_IB_HCA=...,
    or use TCP with --setenv NCCL_IB_DISABLE=1
- name: nccl.link_types
  match: [Try selecting NICs of only one link type, "NET/IB...incompatible"]
  fault: program
  fix: leave NCCL_IB_HCA to clusterctl, or name only InfiniBand or only RoCE ports in it
- name: nccl.efa_gpudirect
  match: GDR disabled on GDR-supported instance type
  fault: host
  fix: >-
    Libfabric cannot use GPU memory there; run clusterctl bootstrap efa, and keep any other
    libfabric.so.1 out of the program's environment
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
  match: [Got completion...vendor err 129, Got completion...vendor_err=129]
  fault: peer
  fix: if the peer was alive, check NCCL_IB_GID_INDEX and the link between the two
- name: nccl.peer
  match:
    - Connection closed by remote peer
    - remote process exited or there was a network error
    - Got completion...vendor err 249
    - Got completion...vendor_err=249
  fault: peer
  fix: read the log of the peer that it names
- name: nccl.watchdog
  match:
    - Watchdog caught collective operation timeout
    # From PyTorch 2.15 on
    - "[TC]...Operation timed out after"
    - timeout watchdog detected operation timeout
    - timeout - collective operation timed out
    - NCCL operation timed out
    - Work timed out during finalize
  fault: peer
  fix: see with clusterctl stacks where the ranks were that did not print this

# Open MPI
- name: mpi.slots
  match: There are not enough slots available
  fault: program
  fix: take the mapping out of --mpi-options
- name: mpi.address
  match: received unexpected process identifier
  fault: program
  fix: leave btl_tcp_if_include to clusterctl, and choose the network with --interface
- name: mpi.interfaces
  match: Two mutually-exclusive MCA variables
  fault: program
  fix: >-
    take btl_tcp_if_include and btl_tcp_if_exclude out of Open MPI's files and the job's options,
    and choose the network with --interface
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
- name: torch.shared_memory
  match: [unable to allocate shared memory(shm) for file, unable to write to file </torch_]
  fix: enlarge /dev/shm there, or use fewer data workers or smaller batches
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
  fix: add it to the file of --requirements, or name the environment that has it with --env
- name: launcher.separate_worlds
  match: a launcher has formed a separate world in each of
  fault: program
  fix: >-
    launch the script itself, as in -- python train.py; or add --per-node, and give the launcher
    $NNODES, $NODE_RANK, $MASTER_ADDR and $MASTER_PORT; if separate worlds are meant, add
    --independent-ranks
- name: torch.barrier
  match:
    - failed to pass monitoredBarrier
    - timed out in monitoredBarrier
    - successfully reached monitoredBarrier, but received errors
  fault: peer
  fix: read the log of rank 0, which names the ranks that did not arrive
- name: torch.peer
  match:
    - Connection closed by peer
    - "gloo...Connection reset by peer"
    - "gloo...Broken pipe"
    - "Timed out waiting...for recv operation"
    - "Timed out waiting...for send operation"
    - "DistNetworkError: "
    - Did the remote server shutdown or crash?
    - "wait timeout after...keys:"
    - "Timed out after...waiting for clients"
  fault: peer
  fix: read the log of the peer that it names
