epochs: 1
model:
  _target_: torch.nn.Linear
  in_features: 4
  out_features: 1
