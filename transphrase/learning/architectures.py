"""The trainable networks by name, and a stored model back in torch."""

from collections.abc import Mapping
from typing import Any

import torch

from transphrase.errors import TransphraseError, UsageError
from transphrase.learning.cadence import CadenceTask
from transphrase.learning.surprise import EtprTask, RbmTask
from transphrase.learning.taggers import BiLstmCrfTask, CnnCrfTask
from transphrase.learning.task import Task
from transphrase.learning.theme_encoder import ThemeEncoderTask
from transphrase.learning.transphrase import TransPhraseTask
from transphrase.models import Model

TASKS: dict[str, type[Task]] = {
    "cadence": CadenceTask,
    "transphrase": TransPhraseTask,
    "bilstm-crf": BiLstmCrfTask,
    "cnn-crf": CnnCrfTask,
    "etpr": EtprTask,
    "rbm": RbmTask,
    "theme-encoder": ThemeEncoderTask,
}


def check_device(device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise UsageError(f"there is no device {device!r}; choose from cpu, cuda")
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("torch finds no CUDA card; use --device cpu")


def in_torch(model: Model, device: str = "cpu", settings: Mapping[str, Any] | None = None) -> Task:
    check_device(device)
    if model.arch not in TASKS:
        raise UsageError(f"{model.path} is a {model.arch} model, which has no network for torch")
    task = TASKS[model.arch](model.card["config"] | dict(settings or {}))
    try:
        task.load(model.arrays)
    except RuntimeError:
        raise TransphraseError(f"{model.path}: its weights do not fit these settings") from None
    task.network.to(device).eval()
    return task
