"""A trained network as ONNX, to run without torch."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from transphrase.models import Arrays

_AXES = {name: {0: "windows", 2: "notes", 3: "notes"} for name in ("pairs", "alike", "akin")}


class _IntegerProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        return left.float() @ right.float()

    @staticmethod
    def symbolic(graph: Any, left: Any, right: Any) -> Any:
        product = graph.op("MatMulInteger", left, right)
        return graph.op("Cast", product, to_i=torch.onnx.TensorProtoDataType.FLOAT)


def byte_product(marks: Tensor, weights: Tensor) -> Tensor:
    """`marks @ weights`, for bytes that are 0 or 1.

    It is exported as two products in integers, a coarse one and one for what that leaves. They keep
    15 bits of each column, and take half the time.
    """
    if not torch.onnx.is_in_onnx_export():
        is_short = torch.is_autocast_enabled(marks.device.type)
        return marks.to(torch.bfloat16 if is_short else weights.dtype) @ weights
    left, parts = weights.detach().numpy(), []
    for _ in range(2):
        step = abs(left).max(axis=0) / 127 + 1e-30
        whole = np.rint(left / step).astype(np.int8)
        left = left - whole * step
        product: Tensor = _IntegerProduct.apply(marks, torch.tensor(whole))  # type: ignore[no-untyped-call]
        parts.append(product * torch.tensor(step))
    return parts[0] + parts[1]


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
