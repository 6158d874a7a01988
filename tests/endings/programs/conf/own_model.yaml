model:
  _target_: graph_model.Network
