"""What the training loop needs to know about an architecture."""

import random
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from transphrase.errors import UsageError, choose
from transphrase.melody import Melody
from transphrase.models import Arrays
from transphrase.models.runtime import Trained

Batch = dict[str, Tensor]
CARD_BATCH_NOTES_PER_GIB = 4096
"""An inference batch on a GPU, which leaves most of the card free even for attention."""
_CUDNN_SWITCH = threading.Lock()


@dataclass(frozen=True)
class Schedule:
    epochs: int
    rate: float
    batch_size: int = 32
    patience: int = 12
    """Epochs without a better validation score before training stops."""
    weight_decay: float = 0.05
    on_plateau: bool = False
    """Halve the rate when validation stalls, in place of warming up and cooling down."""
    passes: int = 1
    """Passes over the melodies in each epoch, each with fresh augmentation."""
    keeps_last: bool = False
    """Keep the last epoch's weights, and let validation only report."""


class Task(ABC):
    """A network with its data, loss and validation. `config` rebuilds it from a model's card."""

    defaults: ClassVar[dict[str, Any]]
    schedule: ClassVar[Schedule]
    ample_melodies: ClassVar[int] = 1
    """Fine-tuning on fewer lowers the rate in proportion."""
    inputs: ClassVar[tuple[str, ...]]
    """The network's arguments, by their names in a batch."""
    needs_labels: ClassVar[bool] = True
    network: nn.Module

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = configured(self.defaults, config)
        self.teachers: list[Task] = []
        self.network = self.build()

    @abstractmethod
    def build(self) -> nn.Module: ...

    @abstractmethod
    def batches(
        self, melodies: Sequence[Melody], size: int, rng: random.Random
    ) -> Sequence[Callable[[], Arrays]]:
        """One pass in random order. A batch is made when it is called for."""

    @abstractmethod
    def loss(self, batch: Batch, epoch: int) -> Tensor: ...

    @abstractmethod
    def validate(self, melodies: Sequence[Melody]) -> dict[str, float]:
        """Metrics, of which the first chooses the best epoch: the higher, the better."""

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights that learn better by orthogonal steps than by AdamW's."""
        return []

    def finish(self, training: Sequence[Melody], validation: Sequence[Melody]) -> None:  # noqa: B027
        """Fit what is not learned by gradient, and put it in `config`."""

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def tensors(self, arrays: Arrays) -> Batch:
        return {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> Tensor:
        output: Tensor = self.network(*(batch[name] for name in self.inputs))
        return output.float()

    def weights(self) -> dict[str, Any]:
        state = self.network.state_dict()
        return {name: value.detach().cpu().numpy().copy() for name, value in state.items()}

    def load(self, weights: Arrays) -> None:
        self.network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})

    def trained(self) -> Trained:
        """The network as the methods use it at run time, but in torch."""
        self.network.eval()
        is_on_card = self.device.type == "cuda"

        def run(inputs: Arrays) -> Any:
            with torch.inference_mode(), _full_precision() if is_on_card else nullcontext():
                return self.forward(self.tensors(inputs)).cpu().numpy()

        trained = Trained(run, self.config, self.weights().__getitem__)
        if not is_on_card:
            return trained
        gibibytes = max(torch.cuda.get_device_properties(self.device).total_memory >> 30, 1)
        return replace(trained, batch_notes=CARD_BATCH_NOTES_PER_GIB * gibibytes)


@contextmanager
def _full_precision() -> Iterator[None]:
    """cuDNN rounds to 10 bits unless told not to, by a switch that all threads share."""
    with _CUDNN_SWITCH, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def configured(defaults: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    for name, value in settings.items():
        kind = type(choose(defaults, name, "setting"))
        fits = type(value) is kind or (kind, type(value)) == (float, int)
        if not fits or (kind in (int, float) and value < 0):
            raise UsageError(f"the setting {name} takes values like {defaults[name]!r}")
    if (width := settings.get("width", 4)) % 4 or not width:
        raise UsageError("the width must be a multiple of 4")
    return {**defaults, **settings}


def numpy_rng(rng: random.Random) -> np.random.Generator:
    return np.random.default_rng(rng.getrandbits(64))
