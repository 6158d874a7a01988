"""Trains a tiny GPT-2 with Transformers' Trainer, and goes on from the last checkpoint in out/."""

import argparse
import time
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.trainer_utils import get_last_checkpoint


class Report(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, pause: float) -> None:
        self.pause = pause

    def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        print("starts after step", state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        print("step", state.global_step)
        time.sleep(self.pause)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--pause", type=float, default=0, help="seconds to wait after each step")
    arguments = parser.parse_args()

    # With several CPU ranks, Trainer loads its optimizer onto "cpu:0", which PyTorch does not know.
    torch.serialization.register_package(
        11, lambda storage: None, lambda storage, place: storage if place == "cpu:0" else None
    )
    transformers.set_seed(0)
    config = transformers.GPT2Config(vocab_size=64, n_positions=16, n_embd=32, n_layer=1, n_head=2)
    model = transformers.GPT2LMHeadModel(config)
    texts = [{"input_ids": row, "labels": row} for row in torch.randint(64, (1024, 16))]
    settings = transformers.TrainingArguments(
        output_dir="out",
        max_steps=arguments.steps,
        save_steps=10,
        save_total_limit=2,
        per_device_train_batch_size=4,
        use_cpu=not torch.cuda.is_available(),
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(
        model, settings, train_dataset=texts, callbacks=[Report(arguments.pause)]
    )
    trainer.train(get_last_checkpoint("out") if Path("out").is_dir() else None)
    if trainer.is_world_process_zero():
        torch.save(model.state_dict(), "out/final.pt")


if __name__ == "__main__":
    main()
