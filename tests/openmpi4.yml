# The older Open MPI that `launch --mpi` is tested with. `./dev test` installs it in .conda/openmpi4.
name: clusterctl-openmpi4
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openmpi=4.1.6=hc5af2df*
  - python=3.12.15
  - mpi4py=4.1.2
