model:
  _target_: torch.nn.LSTM
  input_size: 4
  hidden_size: 4
  layer_count: 2
