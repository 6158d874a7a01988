# The libraries that the programs in programs/ fail with. They all run on a CPU.
name: clusterctl-endings
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12.15
  - pytorch=2.13.0=cpu_mkl*
  - numpy=2.5.4
  - transformers=5.17.0
  - datasets=5.0.1
  - accelerate=1.13.0
  - lightning=2.6.6
  - hydra-core=1.3.7
  - omegaconf=2.3.1
  - rich=15.0.0
  # For LightningCLI
  - jsonargparse=4.40.2
  - docstring_parser=0.18.0
  # For DeepSpeed
  - einops=0.8.2
  - msgpack-python=1.2.3
  - psutil=7.2.2
  - py-cpuinfo=9.0.0
  - pydantic=2.14.1
  - pip=26.2.1
  - pip:
      # conda-forge's DeepSpeed needs a much older PyTorch.
      - deepspeed==0.20.4
      - hjson==3.1.0
      # DeepSpeed asks pip for this one, even if conda has installed the program.
      - ninja==1.13.2
      # conda-forge has none new enough for jsonargparse.
      - typeshed-client==2.8.2
