"""Run a model's exported network on the CPU, without torch."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from numpy.typing import NDArray

from transphrase.errors import TransphraseError
from transphrase.models import Arrays, Model


@dataclass(frozen=True)
class Trained:
    """What a learned method works with, whether its network runs in onnxruntime or in torch."""

    run: Callable[[Arrays], NDArray[Any]]
    config: Mapping[str, Any]
    array: Callable[[str], NDArray[Any]]
    batch_notes: int = 2048
    """On a CPU, few enough that a batch stays in the cache."""
    advisers: Mapping[str, Callable[[], "Trained"]] = field(default_factory=dict)
    """By name, what loads each network that this one may consult."""


def on_cpu(model: Model) -> Trained:
    # Official builds report to their maker, and keep a device id in the home folder, unless this
    # is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    # One thread for each call, and calls side by side: the sums then do not depend on the number
    # of cores, and no idle thread spins while another command of the pipeline has work.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 4
    network = model.member("network.onnx")
    try:
        session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower class.
        raise TransphraseError(f"{model.path}: the model's network is damaged: {error}") from None
    names = [node.name for node in session.get_inputs()]

    def run(inputs: Arrays) -> NDArray[Any]:
        output: NDArray[Any] = session.run(None, {name: inputs[name] for name in names})[0]
        return output

    return Trained(run, model.card["config"], model.array)


def with_advisers(model: Model, runtime: Callable[[Model], Trained]) -> Trained:
    """An adviser is loaded when it is first asked. Only one of the model's own kind needs a GPU."""
    advisers = {
        name: cache(partial(runtime if adviser.arch == model.arch else on_cpu, adviser))
        for name, adviser in model.advisers.items()
    }
    return replace(runtime(model), advisers=advisers)


def perceptron(arrays: Arrays, name: str, rows: NDArray[Any]) -> NDArray[Any]:
    """One number for each row, from a network of one hidden layer stored as `NAME.0`, `NAME.1`."""
    hidden = (rows @ arrays[f"{name}.0"] + arrays[f"{name}.0.bias"]).clip(0)
    scores: NDArray[Any] = (hidden @ arrays[f"{name}.1"] + arrays[f"{name}.1.bias"])[:, 0]
    return scores
