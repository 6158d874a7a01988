"""A column of strings reaches the collator in one of the Trainer's data workers."""

import transformers
from tokenizers import Tokenizer, models

words = Tokenizer(models.WordLevel({"?": 0, "_": 1}, unk_token="?"))
tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="_")
config = transformers.BertConfig(
    vocab_size=2, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4
)
transformers.Trainer(
    transformers.BertForSequenceClassification(config),
    transformers.TrainingArguments(
        "out", use_cpu=True, dataloader_num_workers=1, remove_unused_columns=False
    ),
    data_collator=transformers.DataCollatorWithPadding(tokenizer),
    train_dataset=[{"input_ids": [0, 0], "label": 1, "headline": "Rain again"}] * 8,
).train()
