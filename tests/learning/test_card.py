"""What is particular to a GPU."""

import json
import subprocess

import pytest
import torch

import transphrase
from tests.conftest import BIN
from tests.tunes import songs
from transphrase.learning.layers import BiLstm
from transphrase.learning.optimizer import fast_arithmetic


def test_the_tiny_gradients_of_a_large_batch_reach_the_recurrent_weights(device):
    torch.manual_seed(0)
    layer, notes = BiLstm(16, 16).to(device), torch.randn(8, 20, 16, device=device)
    weight = layer.lstm.weight_hh_l0
    (exact,) = torch.autograd.grad(layer(notes).sum(), weight)
    with fast_arithmetic(notes.device):
        loss = 1e-9 * layer(notes).float().sum()
    (quick,) = torch.autograd.grad(loss, weight)
    assert (1e9 * quick - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize(
    ("command", "layer", "field"),
    [
        (["segment"], "phrases", "ends"),
        (["themes"], "themes", "ranked"),
        (["themes", "--method", "cl"], "themes", "ranked"),
    ],
)
def test_the_commands_find_the_same_on_a_card(run, card, command, layer, field):
    def found(device):
        records = run(*command, "--device", device, input=songs(40)).records
        values = [record[layer][field] for record in records]
        return values if layer == "phrases" else [[t["spans"] for t in own] for own in values]

    assert found(card) == found("cpu")


def test_a_run_killed_on_a_card_resumes_on_a_cpu(run, card, tmp_path):
    transphrase.write(map(transphrase.from_record, songs(200)), tmp_path / "data.jsonl")
    arguments = [tmp_path / "data.jsonl", "--set", "width=16", "--epochs", "4", "--batch-size", "2"]
    arguments += ["--out", tmp_path / "m"]
    command = [BIN / "train", *arguments, "--device", card]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["epoch"] == 1
        process.kill()
    resumed = run("train", *arguments).records
    assert resumed[0]["epoch"] > 1
    assert resumed[-1]["validation"]["interior_f1"] > 0.9
