"""Fine-tunes DistilGPT2 on the reference manual that comes with Python, and saves it in model/."""

import argparse
from pathlib import Path
from pydoc_data.topics import topics

import torch
import transformers
from transformers.trainer_utils import get_last_checkpoint

MODEL = "distilbert/distilgpt2"
LENGTH = 64
HELD_OUT = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20)
    steps = parser.parse_args().steps

    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    tokens = torch.tensor(tokenizer(" ".join(topics.values()), verbose=False)["input_ids"])
    rows = tokens[: len(tokens) // LENGTH * LENGTH].view(-1, LENGTH)
    texts = [{"input_ids": row, "labels": row} for row in rows[torch.randperm(len(rows))]]
    settings = transformers.TrainingArguments(
        output_dir="checkpoints",
        max_steps=steps,
        per_device_train_batch_size=2,
        save_total_limit=1,
        use_cpu=not torch.cuda.is_available(),
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(
        transformers.AutoModelForCausalLM.from_pretrained(MODEL),
        settings,
        train_dataset=texts[HELD_OUT:],
        eval_dataset=texts[:HELD_OUT],
    )
    before = trainer.evaluate()["eval_loss"]
    trainer.train(get_last_checkpoint("checkpoints") if Path("checkpoints").is_dir() else None)
    after = trainer.evaluate()["eval_loss"]
    trainer.save_model("model")
    if trainer.is_world_process_zero():
        tokenizer.save_pretrained("model")
    print(f"{settings.world_size} ranks: the loss went from {before:.2f} to {after:.2f}")


if __name__ == "__main__":
    main()
