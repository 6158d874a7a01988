# The programs that are installed with clusterctl, and that build a job's --requirements.
name: clusterctl-tools
channels:
  - conda-forge
  - nodefaults
dependencies:
  - micromamba=2.9.0
  - uv=0.12.21
