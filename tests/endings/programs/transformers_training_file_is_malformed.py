"""One row of the training file is broken, and the last exception of the chain does not say so."""

from pathlib import Path

from datasets import load_dataset
from transformers import Trainer

Path("reviews.jsonl").write_text('{"text": "good", "label": 1}\n{"text": "bad" "label": 0}\n')
reviews = load_dataset("json", data_files="reviews.jsonl", split="train", cache_dir="cache")
Trainer(train_dataset=reviews).train()
