"""Tables of models that are not bundled. `scripts.models` trains them first."""

from statistics import mean, stdev

import numpy as np

import transphrase
from scripts.corpora import PHRASE_CORPORA, Corpora
from scripts.doc_tables import markdown, publish
from scripts.models import ABLATION_SEEDS, ABLATIONS, build, protocol
from scripts.tables.cells import difference, p_values, percent, scored
from transphrase.evaluation.significance import paired
from transphrase.melody import Floats, Melody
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
    _left_out(corpora)


def _each(gold: list[Melody], name: str, corpora: Corpora) -> Floats:
    """(melodies, 3): precision, recall and F1."""
    rows = transphrase.score(
        gold, transphrase.segment(gold, model=build(name, corpora)), per_melody=True
    )
    return np.array(
        [[row[key] for key in ("precision", "recall", "f1")] for row in rows if "id" in row]
    )


def _ablations(corpora: Corpora) -> None:
    gold = corpora.part("europe", "test")
    runs = {
        name: np.array([_each(gold, f"ablation-{name}-{seed}", corpora) for seed in ABLATION_SEEDS])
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


def _left_out(corpora: Corpora) -> None:
    rows = [
        (
            title,
            *(
                percent(
                    scored(corpora.part(name, "test"), model=build(f"without-{left}", corpora))[
                        "f1"
                    ]
                )
                for left in ("nothing", name)
            ),
        )
        for name, title in PHRASE_CORPORA.items()
    ]
    publish(
        "models.md",
        "left-out",
        markdown(("Test part", "F1, trained on all", "F1, trained on the others"), rows),
    )
    gold = corpora.part("makam", "test")
    before, after = (_each(gold, name, corpora)[:, 2] for name in ("without-makam", "makam-tuned"))
    text = (
        f"Fine-tuning the model that saw no makam on 50 pieces takes it from "
        f"{percent(before.mean())} to {percent(after.mean())} on the makam test part: "
        f"{difference(paired(after, before, 0))}."
    )
    publish("models.md", "fine-tuning", text)
