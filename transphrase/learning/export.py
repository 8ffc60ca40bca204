"""A trained network as ONNX, to run without torch."""

import io
import warnings

import torch

from transphrase.learning.task import Task
from transphrase.models import Arrays

_AXES = {"pairs": {0: "windows", 2: "notes", 3: "notes"}}


def to_onnx(task: Task, example: Arrays) -> bytes:
    """`example` is any batch; its number of windows and of notes stay free."""
    network = task.network.cpu().eval()
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter warns of its age, and of LSTM states, which are all zero here.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(torch.from_numpy(example[name]) for name in task.inputs),
            buffer,  # type: ignore[arg-type]
            input_names=list(task.inputs),
            dynamic_axes={
                name: _AXES.get(name, {0: "windows", 1: "notes"}) for name in task.inputs
            },
            opset_version=17,
            dynamo=False,
        )
    return buffer.getvalue()
