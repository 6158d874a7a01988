"""The launcher passes each worker an option that the program's parser does not know."""

import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=1)
parser.add_argument("--learning-rate", type=float, default=0.001)
parser.parse_args()
