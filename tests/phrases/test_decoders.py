"""The vectorised parts against slow and plain versions, and against other packages."""

import itertools
import math
import random

import numpy as np
import pytest
import torch
from amads.core.basics import Score
from amads.melody.boundary import boundary
from torchcrf import CRF

from tests.tunes import melody
from transphrase.melody import phrase_ends, phrase_spans
from transphrase.phrases import crf, grouper, lbdm
from transphrase.phrases.windows import covering, per_whole_melody


@pytest.mark.parametrize("tags", [2, 5])
def test_the_crf_decoder_equals_pytorch_crf(tags):
    torch.manual_seed(tags)
    layer = CRF(tags, batch_first=True).double()
    for parameter in layer.parameters():
        parameter.data.normal_()
    emissions = (3 * torch.randn(40, 17, tags).double()).requires_grad_()
    real = torch.arange(17) < torch.randint(1, 18, (40, 1))
    moves = (
        p.detach().numpy()
        for p in (layer.transitions, layer.start_transitions, layer.end_transitions)
    )
    best, marginals = crf.decode(emissions.detach().numpy(), real.numpy(), *moves)
    assert [
        row[mask].tolist() for row, mask in zip(best, real.numpy(), strict=True)
    ] == layer.decode(emissions, real)
    layer._compute_normalizer(emissions.transpose(0, 1), real.T).sum().backward()
    assert np.allclose(marginals[real], emissions.grad[real])


def test_lbdm_strengths_equal_those_of_amads(essen, monkeypatch):
    tunes, listed, sorted_notes = essen[::200], [], Score.get_sorted_notes
    # amads writes its result to copies of the notes, so those are caught on their way.
    monkeypatch.setattr(
        Score, "get_sorted_notes", lambda score: listed.append(sorted_notes(score)) or listed[-1]
    )
    for tune, ours in zip(tunes, per_whole_melody(tunes, lbdm.strengths), strict=True):
        boundary(
            Score.from_melody(
                tune.pitch.tolist(), tune.duration.tolist(), onsets=tune.onset.tolist()
            )
        )
        assert np.allclose(ours[:-1], [note.get("boundary_strength") for note in listed[-1][1:]])


def grouper_score(tune, ends):
    ioi, times = tune.inter_onset, [*tune.onset, tune.offset[-1]]
    gaps = [0, *(500 * ioi[k] / ioi[: k + 1].mean() for k in range(len(tune) - 1)), 0]
    return sum(
        math.sqrt(b - a)
        * (
            (gaps[a] + gaps[b]) / 2
            - 600 * abs(math.log2((b - a) / 10))
            - {0: 0, 2: 150}.get((times[b] - times[a]) % 4, 300)
        )
        for a, b in phrase_spans(ends)
    )


@pytest.mark.parametrize("seed", range(4))
def test_grouper_finds_the_best_division(seed):
    rng = random.Random(seed)
    tune = melody([60] * 12, rng.choices((0.5, 0.5, 1, 6), k=12), bars=[0], meters=[[0, 4, 4]])
    best = max(
        grouper_score(tune, phrase_ends([*flags, True]))
        for flags in itertools.product((False, True), repeat=11)
    )
    assert grouper_score(tune, phrase_ends(grouper.find([tune])[0].is_end)) == pytest.approx(best)


def test_windows_decide_every_note_once():
    for notes in range(1, 700):
        windows = covering(0, notes, 160)
        assert [note for span in windows.values() for note in range(*span)] == list(range(notes))
        assert all(w.start <= low < high <= w.stop <= notes for w, (low, high) in windows.items())
