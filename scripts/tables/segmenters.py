"""The paper's Table 1, and the checks on its baselines."""

from dataclasses import replace
from functools import partial

import numpy as np

import transphrase
from scripts.corpora import Corpora
from scripts.doc_tables import markdown, publish
from scripts.tables.cells import comparison, difference, p_values, percent, scored, with_interval
from transphrase.corpora.meertens import feature_records
from transphrase.evaluation.phrases import phrase_row
from transphrase.learning.attention import Attention
from transphrase.learning.segmenter import boundary_metrics
from transphrase.melody import Melody, Phrases, end_flags, phrase_ends
from transphrase.models import bundled, load_model
from transphrase.models.runtime import on_cpu
from transphrase.phrases import grouper, lbdm, surprise
from transphrase.phrases.windows import per_whole_melody

PUBLISHED = {
    "pause": "98 / 48 / 60",
    "lbdm": "81 / 60 / 65",
    "grouper": "",
    "rbm": "83 / 50 / 60",
    "etpr": "77 / 81 / 77",
    "random-forest": "90 / 70 / 79",
    "cnn-crf": "- / - / 82",
    "bilstm-crf": "85 / 83 / 84",
    "transphrase": "87 / 84 / 86",
    "cadence": "",
}


def run(corpora: Corpora) -> None:
    gold = corpora.part("europe", "test")
    rows = []
    for row in transphrase.score(
        gold, {name: transphrase.segment(gold, name) for name in PUBLISHED}
    ):
        test = comparison(row, "transphrase")
        rows.append(
            (
                f"`{row['by']}`",
                PUBLISHED[row["by"]],
                *(percent(row["precision"]), percent(row["recall"]), with_interval(row)),
                " / ".join(percent(value) for value in row["interior"].values()),
                *((difference(test), p_values(test)) if test else ("", "")),
            )
        )
    header = ("Method", "Published P / R / F1", "P", "R", "F1 (95%)", "Interior P / R / F1")
    publish(
        "results.md",
        "table1",
        markdown((*header, "F1 against TransPhrase", "p: t, permutation"), rows),
    )
    whole = scored(corpora.part("europe"), "pause")
    training = corpora.part("europe", "train")
    best_k = max(
        np.arange(0.5, 3, 0.25),
        key=lambda k: boundary_metrics(training, lbdm.find(training, k))["f1"],
    )
    checks = [
        (
            f"`pause` on all {whole['melodies']:,} European tunes, P / R / F1",
            " / ".join(percent(whole[name]) for name in ("precision", "recall", "f1")),
        ),
        ("The best k for `lbdm` on folds 1 to 9, and the k in use", f"{best_k:g}, {lbdm.K:g}"),
        *_attention(gold),
        *_surprise(gold),
    ]
    publish("results.md", "checks", markdown(("Check", "Result"), checks))
    publish(
        "results.md",
        "grouper",
        markdown(("Our Grouper against the real one", "F1"), _grouper(corpora)),
    )


def _attention(gold: list[Melody]) -> list[tuple[str, str]]:
    attention, shares = Attention(load_model(bundled("transphrase"))), []
    for melody in gold:
        assert melody.phrases
        heads = attention(melody)
        flags = end_flags(melody.phrases.ends)[: heads["free"].shape[1]]
        phrase = flags.cumsum() - flags
        together = phrase[:, None] == phrase
        shares.append(
            [*((own * together).sum(2).mean() for own in heads.values()), together.mean()]
        )
    names = ("the free heads", "the intra-phrase heads", "an even spread")
    return [
        (f"Attention inside the note's phrase: {name}", f"{share:.1%}")
        for name, share in zip(names, np.mean(shares, 0), strict=True)
    ]


def _surprise(gold: list[Melody]) -> list[tuple[str, str]]:
    """How well ETPR's prediction error tells a boundary, where no rest gives it away."""
    from sklearn.metrics import roc_auc_score

    errors = surprise.surprises(gold, on_cpu(load_model(bundled("etpr"))))
    joined = np.concatenate([melody.rest_after[:-1] == 0 for melody in gold])
    truth = np.concatenate([end_flags(m.phrases.ends)[:-1] for m in gold if m.phrases])[joined]
    cues = {
        "ETPR's prediction error": [error.sum((1, 2))[:-1] for error in errors],
        "the note's length alone": [m.duration[:-1] / np.median(m.duration) for m in gold],
    }
    return [
        (
            f"Area under the ROC curve for boundaries without a rest: {name}",
            f"{roc_auc_score(truth, np.concatenate(cue)[joined]):.2f}",
        )
        for name, cue in cues.items()
    ]


def _grouper(corpora: Corpora) -> list[tuple[str, str]]:
    def by_real_program(name: str, file: str) -> list[Melody]:
        ends = {
            f"{name}/{record['id']}": phrase_ends(record["features"]["grouper"])
            for record in feature_records(corpora.folder(name) / file)
        }
        return [replace(m, phrases=Phrases(ends[m.id])) for m in corpora.part(name)]

    dutch = by_real_program("meertens", "grouper.jsonl.gz")
    each = [
        [
            phrase_row(melody.phrases.ends, phrase_ends(flags))["f1"]
            for melody, flags in zip(
                dutch,
                per_whole_melody(dutch, partial(grouper.divide, period=np.array(period))),
                strict=True,
            )
            if melody.phrases
        ]
        for period in (2.0, 3.0, 4.0)
    ]
    return [
        (
            "Meertens, which has no barlines: the period is guessed",
            percent(scored(dutch, "grouper")["f1"]),
        ),
        (
            "The same, given each song's best period of 2, 3 or 4 beats",
            percent(np.max(each, 0).mean()),
        ),
        (
            "Chorales, which have barlines",
            percent(scored(by_real_program("chorales", "melodies.jsonl.gz"), "grouper")["f1"]),
        ),
    ]
