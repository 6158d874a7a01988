"""A model's configuration is a saved web page, and only the outer exception names the file."""

from pathlib import Path

from transformers import AutoModel

Path("encoder").mkdir(exist_ok=True)
Path("encoder/config.json").write_text("<!doctype html>\n<title>Sign in</title>\n")
AutoModel.from_pretrained("encoder")
