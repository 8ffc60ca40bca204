"""A trained network as ONNX, to run without torch."""

import io
import warnings
from collections.abc import Sequence

import torch
from torch import nn

from transphrase.models import Arrays

_AXES = {name: {0: "windows", 2: "notes", 3: "notes"} for name in ("pairs", "alike", "akin")}


def to_onnx(network: nn.Module, inputs: Sequence[str], example: Arrays) -> bytes:
    """`example` is any batch; its number of windows and of notes stay free."""
    network = network.cpu().eval()
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter warns of its age, and of LSTM states, which are all zero here.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(torch.from_numpy(example[name]) for name in inputs),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes={name: _AXES.get(name, {0: "windows", 1: "notes"}) for name in inputs},
            opset_version=17,
            dynamo=False,
        )
    return buffer.getvalue()
