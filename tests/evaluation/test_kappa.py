import json

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

import transphrase
from tests.tunes import melody, record
from transphrase.melody import phrase_ends

NAMES = ("ann", "bo", "cy")


def labelled(flags, id, by):
    return melody(
        [60] * (len(flags) + 1), id=id, phrases={"by": by, "ends": phrase_ends([*flags, True])}
    )


def ratings(seed):
    """(melodies, annotators, items), with each annotator a noisy copy of one truth."""
    rng = np.random.default_rng(seed)
    return (rng.random((5, 1, 30)) < 0.25) ^ (rng.random((5, 3, 30)) < 0.12)


@pytest.mark.parametrize("seed", range(5))
def test_the_measures_equal_other_packages(seed):
    flags = ratings(seed)
    rows = transphrase.kappa(
        [
            labelled(own, str(id), by)
            for id, panel in enumerate(flags)
            for by, own in zip(NAMES, panel, strict=True)
        ]
    )
    for row, panel in zip(rows, [*flags, np.hstack(flags)], strict=True):
        pairs = [cohen_kappa_score(panel[a], panel[b]) for a, b in ((0, 1), (0, 2), (1, 2))]
        assert [pair["kappa"] for pair in row["pairs"]] == pytest.approx(pairs)
        assert row["kappa"] == pytest.approx(np.mean(pairs))
        assert row["fleiss"] == pytest.approx(fleiss_kappa(aggregate_raters(panel.T)[0]))
    low, high = rows[-1]["kappa_interval"]
    assert low < rows[-1]["kappa"] < high


def test_annotators_may_cover_different_melodies():
    flags = ratings(0).astype(float)
    flags[0, 0] = flags[1, 2] = flags[2, :2] = np.nan
    rows = transphrase.kappa(
        labelled(own > 0, str(id), by)
        for id, panel in enumerate(flags)
        for by, own in zip(NAMES, panel, strict=True)
        if not np.isnan(own[0])
    )
    assert (rows[2]["kappa"], rows[-1]["melodies"]) == (None, 4)
    assert rows[-1]["krippendorff"] == pytest.approx(
        krippendorff.alpha(np.hstack(flags), level_of_measurement="nominal")
    )


def test_file_names_stand_in_for_annotators(run, tmp_path):
    for name, spans in (("ann", [[0, 4]]), ("bo", [[0, 2]])):
        (tmp_path / f"{name}.jsonl").write_text(
            json.dumps(record([60] * 8, themes={"ranked": [{"spans": spans}]}))
        )
    tune, overall = run("kappa", "ann.jsonl", "bo.jsonl", cwd=tmp_path).records
    assert (tune["annotators"], overall["kappa"]) == (["ann.jsonl", "bo.jsonl"], 0.5)
    assert "two annotators" in run("kappa", "ann.jsonl", cwd=tmp_path, status=1).stderr
