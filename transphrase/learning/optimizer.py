"""AdamW, with Muon's orthogonal steps for the hidden matrices of the networks that ask for them.

torch's own Muon works on one matrix at a time and always in 16 bits, which is slow for many small
matrices, and far slower on a processor without 16-bit arithmetic.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
ORTHOGONAL_DECAY = 0.5
_NEWTON_SCHULZ_STEPS, _NEWTON_SCHULZ = 4, (3.4445, -4.775, 2.0315)


class Optimizer:
    def __init__(
        self, network: nn.Module, hidden: Sequence[nn.Parameter], weight_decay: float
    ) -> None:
        """`hidden` are the matrices that take orthogonal steps."""
        self._device = next(network.parameters()).device
        rest = [p for p in network.parameters() if all(p is not matrix for matrix in hidden)]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in rest if p.ndim > 1]},
            {"params": [p for p in rest if p.ndim <= 1], "weight_decay": 0},
        ]
        self._adam = torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)
        alike: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in hidden:
            alike[matrix.shape].append(matrix)
        self._stacks = list(alike.values())
        self._momenta = [torch.zeros_like(torch.stack(stack)) for stack in self._stacks]
        self.rate = 0.0

    @torch.no_grad()
    def step(self) -> None:
        for group in self._adam.param_groups:
            group["lr"] = self.rate
        self._adam.step()
        for stack, momentum in zip(self._stacks, self._momenta, strict=True):
            slopes = torch.stack([torch.zeros_like(p) if p.grad is None else p.grad for p in stack])
            with fast_arithmetic(self._device):
                steps = _orthogonal(slopes.lerp(momentum.lerp_(slopes, 1 - MOMENTUM), MOMENTUM))
            # The size of a usual AdamW step, so that one rate suits both.
            size = self.rate * 0.2 * max(steps.shape[1:]) ** 0.5
            for matrix, step in zip(stack, steps.float(), strict=True):
                matrix.mul_(1 - self.rate * ORTHOGONAL_DECAY).sub_(step, alpha=size)

    def state(self) -> dict[str, dict[str, Tensor]]:
        adam = {str(index): own for index, own in self._adam.state_dict()["state"].items()}
        return adam | {"momenta": {str(index): own for index, own in enumerate(self._momenta)}}

    def restore(self, state: dict[str, dict[str, Tensor]]) -> None:
        for index, momentum in state.pop("momenta", {}).items():
            self._momenta[int(index)].copy_(momentum)
        adam = {int(index): own for index, own in state.items()}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": adam})


def _orthogonal(matrices: Tensor) -> Tensor:
    """Each matrix with its singular values brought close to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT.contiguous()).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices / (matrices.square().sum((1, 2), keepdim=True).sqrt() + 1e-7)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
    return matrices


def fast_arithmetic(device: torch.device) -> torch.autocast:
    """16-bit products where the processor has them itself, which is several times as fast."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, bool(has_bfloat16))
