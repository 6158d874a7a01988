"""Ways in which training programs end in failure, each written anew after a public report.

A case's program is programs/NAME.py. Its command runs in a writable copy of that folder, with the
environment of environment.yml on PATH, as rank 0 of 1. A report is the source of the ending's form;
the names and values, and at times the fault or the launcher, are the program's own.

The expected texts are model-labelled, without sight of clusterctl's rules or its output.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    name: str
    command: tuple[str, ...]
    # A one-line statement of the cause is right if it has all of `named` and none of `not_named`.
    named: tuple[str, ...]
    not_named: tuple[str, ...]
    # The public report, as owner/repo#N.
    report: str


PYTHON = ("python",)
TORCHRUN = ("torchrun", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2")
ACCELERATE = ("accelerate", "launch", "--cpu")
# Without MPI, only --multi_gpu starts several workers. The program then asks for the CPU.
ACCELERATE_TWO = (
    "accelerate",
    "launch",
    "--multi_gpu",
    "--num_processes=2",
    "--main_process_port=0",
    "--debug",
)
# This launcher ignores MASTER_PORT unless it is given as an option.
DEEPSPEED = ("sh", "-c", 'exec deepspeed --num_gpus=2 --master_port="$MASTER_PORT" "$@"', "sh")


def case(
    name: str,
    launcher: tuple[str, ...],
    *arguments: str,
    named: tuple[str, ...],
    not_named: tuple[str, ...] = (),
    report: str,
    folder: str = "",
) -> Case:
    return Case(name, (*launcher, f"{folder}{name}.py", *arguments), named, not_named, report)


CASES = [
    case(
        "transformers_map_worker_cannot_pad",
        PYTHON,
        named=("does not have a padding token",),
        not_named=("RemoteTraceback",),
        report="shibing624/MedicalGPT#326",
    ),
    case(
        "transformers_tokenizer_lacks_its_backend",
        PYTHON,
        named=("SentencePiece",),
        report="SymbioticLab/FedScale#12",
    ),
    case(
        "transformers_training_file_is_malformed",
        PYTHON,
        named=("JSON parse error",),
        report="hiyouga/LlamaFactory#1082",
    ),
    case(
        "transformers_collator_gets_a_text_column",
        PYTHON,
        named=("headline",),
        report="cckuailong/SuperAdapters#2",
    ),
    case(
        "transformers_config_is_a_web_page",
        PYTHON,
        named=("encoder/config.json", "not a valid JSON"),
        report="Zejun-Yang/AniPortrait#120",
    ),
    case(
        "lightning_logs_a_size_mismatch_and_exits",
        PYTHON,
        named=("size mismatch", "layer.weight"),
        report="drprojects/superpoint_transformer#12",
    ),
    case(
        "lightning_cli_rejects_a_value",
        PYTHON,
        "fit",
        "--trainer.deterministic=sometimes",
        named=("trainer.deterministic",),
        not_named=("usage:",),
        report="Lightning-AI/pytorch-lightning#18184",
    ),
    case(
        "lightning_spawned_worker_lacks_a_metric",
        PYTHON,
        named=("val_accuracy", "not available"),
        report="asteroid-team/asteroid#554",
    ),
    case(
        "lightning_checkpoint_holds_a_forbidden_class",
        PYTHON,
        named=("fractions.Fraction",),
        report="cellarium-ai/cellarium-ml#353",
    ),
    case(
        "lightning_kills_itself_after_a_child_fails",
        PYTHON,
        named=("class_weights",),
        not_named=("SIGKILL", "memory"),
        report="Lightning-AI/pytorch-lightning#18218",
    ),
    case(
        "deepspeed_config_has_an_unknown_key",
        PYTHON,
        named=("overlap_comms",),
        report="deepspeedai/DeepSpeed#2721",
    ),
    case(
        "deepspeed_exit_hook_fails_after_a_bad_batch_size",
        DEEPSPEED,
        named=("train_batch_size",),
        not_named=("timings.partial",),
        report="deepspeedai/DeepSpeed#4672",
    ),
    case(
        "deepspeed_launcher_adds_an_unknown_option",
        DEEPSPEED,
        named=("unrecognized arguments", "--local_rank"),
        report="yangjianxin1/Firefly#30",
    ),
    case(
        "deepspeed_worker_crashes_in_native_code",
        DEEPSPEED,
        named=("Segmentation fault",),
        not_named=("sigkill_handler",),
        report="deepspeedai/DeepSpeed#3989",
    ),
    case(
        "deepspeed_optimizer_has_no_compiler",
        PYTHON,
        named=("g++-absent",),
        not_named=("offloaded_adam",),
        report="deepspeedai/DeepSpeed#1846",
    ),
    case(
        "hydra_override_names_an_unknown_key",
        PYTHON,
        "epocs=3",
        named=("epocs",),
        not_named=("HYDRA_FULL_ERROR",),
        report="hydra-ecosystem/hydra#1912",
    ),
    case(
        "hydra_target_rejects_an_argument",
        PYTHON,
        named=("layer_count",),
        not_named=("HYDRA_FULL_ERROR",),
        report="hydra-ecosystem/hydra#2783",
    ),
    case(
        "hydra_config_is_missing",
        PYTHON,
        named=("finetune_large",),
        not_named=("HYDRA_FULL_ERROR",),
        report="renezurbruegg/icg_net#5",
    ),
    case(
        "hydra_run_folder_needs_an_unset_variable",
        PYTHON,
        named=("EXPERIMENT_ROOT",),
        not_named=("AssertionError",),
        report="jiaor17/DiffCSP#3",
    ),
    case(
        "hydra_target_imports_a_missing_package",
        PYTHON,
        named=("torch_scatter",),
        report="ashleve/lightning-hydra-template#350",
    ),
    case(
        "accelerate_script_has_a_syntax_error",
        PYTHON,
        named=("SyntaxError", "never closed"),
        not_named=("CalledProcessError",),
        report="bmaltais/kohya_ss#2902",
    ),
    case(
        "accelerate_script_is_killed",
        ACCELERATE,
        named=("SIGKILL",),
        report="huggingface/diffusers#7322",
    ),
    case(
        "accelerate_ranks_gather_different_shapes",
        ACCELERATE_TWO,
        named=("shape mismatches",),
        not_named=("ChildFailedError",),
        report="huggingface/trl#2882",
    ),
    case(
        "accelerate_traceback_is_drawn_by_rich",
        ACCELERATE,
        named=("to have 3 channels", "got 4"),
        not_named=("CalledProcessError",),
        report="bmaltais/kohya_ss#1188",
    ),
    case(
        "accelerate_data_worker_crashes",
        ACCELERATE,
        named=("worker", "Segmentation fault"),
        not_named=("CalledProcessError",),
        report="huggingface/pytorch-image-models#1269",
    ),
    case(
        "torchrun_worker_exits_with_a_message",
        TORCHRUN,
        named=("loss is nan",),
        not_named=("ChildFailedError", "by peer"),
        report="mlvlab/Flipped-VQA#6",
    ),
    case(
        "torchrun_gloo_aborts_on_unequal_tensors",
        TORCHRUN,
        named=("data size doesn't match",),
        not_named=("ChildFailedError", "by peer"),
        report="PrimeIntellect-ai/prime-diloco#68",
    ),
    case(
        "torchrun_sharded_checkpoint_lacks_a_key",
        TORCHRUN,
        named=("Missing key", "adapter.weight"),
        not_named=("ChildFailedError",),
        report="JinjieNi/dlms-are-super-data-learners#4",
    ),
    case(
        "torchrun_rollout_fails_in_a_task_group",
        TORCHRUN,
        named=("KeyError", "reward_score"),
        not_named=("ChildFailedError",),
        report="PrefectHQ/fastmcp#431",
    ),
    case(
        "torchrun_script_is_in_another_folder",
        TORCHRUN,
        named=("src/torchrun_script_is_in_another_folder.py", "No such file"),
        not_named=("ChildFailedError",),
        report="StarsfieldAI/R1-V#42",
        folder="src/",
    ),
]
