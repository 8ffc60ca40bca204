"""The paper's ablations and protocol, from unbundled models. `scripts.models` trains them first."""

from statistics import mean, stdev

import numpy as np

from scripts.corpora import Corpora
from scripts.doc_tables import markdown, publish
from scripts.models import ABLATION_SEEDS, ABLATIONS, build, protocol
from scripts.tables.cells import difference, each_scored, p_values, percent, scored
from transphrase.evaluation.significance import paired
from transphrase.models import load_model

PUBLISHED = {
    "static-free": ("Static embeddings, free heads", 82.17),
    "elmo": ("With ELMo", 83.39),
    "intra": ("With intra-phrase heads", 84.96),
    "both": ("Both", 85.52),
}
CONTRASTS = (("elmo", "static-free"), ("both", "intra"), ("intra", "static-free"), ("both", "elmo"))


def run(corpora: Corpora) -> None:
    _ablations(corpora)
    _protocols(corpora)


def _ablations(corpora: Corpora) -> None:
    gold = corpora.part("europe", "test")
    runs = {
        name: np.array(
            [
                each_scored(gold, build(f"ablation-{name}-{seed}", corpora))
                for seed in ABLATION_SEEDS
            ]
        )
        for name in ABLATIONS
    }
    rows = [
        (
            *PUBLISHED[name],
            *map(percent, own.mean((0, 1))),
            ", ".join(map(percent, own.mean(1)[:, 2])),
        )
        for name, own in runs.items()
    ]
    publish(
        "results.md",
        "table2",
        markdown(("Model", "Published F1", "P", "R", "F1", "F1 by seed"), rows),
    )
    seed_gap = max(np.ptp(own.mean(1)[:, 2]) for own in runs.values())
    contrasts = []
    for one, other in CONTRASTS:
        test = paired(runs[one].mean(0)[:, 2], runs[other].mean(0)[:, 2], 0)
        is_clear = (
            test["interval"][0] * test["interval"][1] > 0 and abs(test["difference"]) > seed_gap
        )
        name = f"{PUBLISHED[one][0]} / {PUBLISHED[other][0]}"
        contrasts.append((name, difference(test), p_values(test), "yes" if is_clear else "no"))
    publish(
        "results.md",
        "contrasts",
        markdown(
            ("Model / compared with", "F1 (95%)", "p: t, permutation", "Larger than the noise"),
            contrasts,
        ),
    )
    names = ("pretrained", *(f"ablation-both-{seed}" for seed in ABLATION_SEEDS))
    pretrained, *plain = (
        percent(load_model(build(name, corpora)).card["validation"]["f1"]) for name in names
    )
    text = (
        "Three epochs of language-model pretraining before the same budget give a validation "
        f"F1 of {pretrained}, against {' and '.join(plain)} for the seeds without."
    )
    publish("results.md", "pretraining", text)


def _protocols(corpora: Corpora) -> None:
    rows = []
    for name, title in (("random", "At random, as in the paper"), ("family", "By family")):
        model = build(f"protocol-{name}", corpora)
        test = [m for m in protocol(corpora, name == "family") if m.meta["split"] == "test"]
        folds = [
            scored(test, model=path)
            for path in sorted(model.parent.glob(f"{model.stem}.fold?.model"))
        ]
        means = (mean(row[key] for row in folds) for key in ("precision", "recall", "f1"))
        low, high = np.mean([row["f1_interval"] for row in folds], 0)
        rows.append(
            (
                title,
                len(test),
                *map(percent, means),
                percent(stdev(row["f1"] for row in folds)),
                f"{percent(low)} to {percent(high)}",
            )
        )
    header = (
        "Split",
        "Test tunes",
        "P",
        "R",
        "F1",
        "Deviation over folds",
        "One fold's 95% interval",
    )
    publish("results.md", "protocol", markdown(header, rows))
