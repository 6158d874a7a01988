"""A tokenizer needs a library that is not installed, and the message starts with an empty line."""

from transformers import MarianTokenizer

tokenizer = MarianTokenizer.from_pretrained("translator")
