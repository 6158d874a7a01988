epochs: 1
hydra:
  run:
    dir: ${oc.env:EXPERIMENT_ROOT}/latest
