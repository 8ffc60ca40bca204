import copy

import torch

from transphrase.learning.optimizer import ORTHOGONAL_DECAY, Optimizer


def test_the_steps_are_those_of_torchs_muon_and_adamw():
    torch.manual_seed(0)
    start = torch.nn.Sequential(*(torch.nn.Linear(*shape) for shape in [(8, 24), (24, 8)] * 2))
    ours, theirs = copy.deepcopy(start), copy.deepcopy(start)
    optimizer = Optimizer(ours, [layer.weight for layer in ours], 0.1)
    optimizer.rate = 0.01
    oracles = [
        torch.optim.Muon(
            [layer.weight for layer in theirs],
            lr=0.01,
            weight_decay=ORTHOGONAL_DECAY,
            ns_steps=4,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.AdamW([layer.bias for layer in theirs], lr=0.01, weight_decay=0),
    ]
    for _ in range(5):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for stepper in (optimizer, *oracles):
            stepper.step()
    for first, one, other in zip(*(n.parameters() for n in (start, ours, theirs)), strict=True):
        assert (one - other).norm() < 0.05 * (other - first).norm()
