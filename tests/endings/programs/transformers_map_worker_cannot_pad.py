"""A pool of tokenizing processes is asked to pad with a tokenizer that has no padding token."""

from datasets import Dataset
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

words = Tokenizer(models.WordLevel({"?": 0, "rain": 1}, unk_token="?"))
tokenizer = PreTrainedTokenizerFast(tokenizer_object=words)
texts = Dataset.from_dict({"text": ["rain", "snow"] * 4})
texts.map(lambda rows: tokenizer(rows["text"], padding=True), batched=True, num_proc=2)
