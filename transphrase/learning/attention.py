"""What TransPhrase's heads attend to."""

import torch

from transphrase.errors import UsageError
from transphrase.learning.architectures import in_torch
from transphrase.learning.transphrase import TransPhraseTask
from transphrase.melody import Floats, Melody
from transphrase.models import Model
from transphrase.phrases import tagger
from transphrase.phrases.windows import NoteTable, Window


class Attention:
    def __init__(self, model: Model) -> None:
        task = in_torch(model)
        if not isinstance(task, TransPhraseTask):
            raise UsageError(
                f"{model.path} is a {model.arch} model; heat maps need a transphrase one"
            )
        self._task = task

    def __call__(self, melody: Melody) -> dict[str, Floats]:
        """(heads, notes, notes) for each kind of head that the model has, over the first window."""
        size = min(len(melody), tagger.WINDOW_NOTES)
        batch = self._task.tensors(tagger.inputs(NoteTable([melody]).batch([Window(0, 0, size)])))
        with torch.inference_mode():
            scores = self._task.network.attend(batch["tokens"], batch["real"])[1]
        weights, intra = (
            scores.softmax(3)[0, :, :size, :size].double().numpy(),
            self._task.config["intra_heads"],
        )
        kinds = {"free": weights[intra:], "intra-phrase": weights[:intra]}
        return {name: heads for name, heads in kinds.items() if len(heads)}
