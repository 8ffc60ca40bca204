"""The default segmenter beside its unbundled relatives. `scripts.models` trains them first."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from scripts.corpora import PHRASE_CORPORA, Corpora
from scripts.doc_tables import markdown, publish
from scripts.models import EXPERTS, build, styles
from scripts.tables.cells import difference, each_scored, percent, scored
from transphrase.evaluation.significance import paired
from transphrase.learning.segmenter import boundary_metrics
from transphrase.melody import Floats, Melody
from transphrase.models import Arrays, bundled, load_model
from transphrase.models.runtime import Trained, on_cpu, with_advisers
from transphrase.phrases import cadence
from transphrase.phrases.method import Taste


def run(corpora: Corpora) -> None:
    _price(corpora)
    _left_out(corpora)
    _fine_tuning(corpora)


def together(members: Sequence[Trained]) -> Trained:
    """A network that gives the mean of the members' calibrated probabilities."""

    def odds(batch: Arrays) -> Floats:
        each = [cadence.calibrated_odds(member, batch) for member in members]
        pooled: Floats = logit(expit(each).mean(axis=0))[:, :, None]
        return pooled

    return Trained(odds, {"sharpness": 1}, members[0].array)


def _seconds(melodies: Sequence[Melody], trained: Trained) -> float:
    start = time.process_time()
    cadence.find(melodies, trained, Taste())
    return time.process_time() - start


def _price(corpora: Corpora) -> None:
    teachers = [on_cpu(load_model(build(name, corpora))) for name in EXPERTS]
    model = load_model(bundled("cadence"))
    advised = with_advisers(model, on_cpu)
    networks = {
        "The network alone": on_cpu(model),
        **{
            f"With the {name}": replace(advised, advisers={name: adviser})
            for name, adviser in advised.advisers.items()
        },
        "With both, as bundled": advised,
        f"Its {len(teachers)} European teachers together": together(teachers),
    }
    parts = styles(corpora, ["europe"])[1], corpora.part("europe", "test")
    rows = []
    for name, trained in networks.items():
        found = [cadence.find(part, trained, Taste()) for part in parts]
        rows.append([name, *(percent(row["f1"]) for row in map(boundary_metrics, parts, found))])
    # In turns, so that a slow spell of the machine weighs on all alike.
    turns = np.array([[_seconds(parts[1], net) for net in networks.values()] for _ in range(15)])
    for row, relative in zip(rows, np.median(turns / turns[:, :1], axis=0), strict=True):
        row.append(f"{relative:.2f}")
    header = ("Network", "F1, Essen, Europe: validation", "Fold 0", "Relative time")
    publish("models.md", "price", markdown(header, rows))


def _left_out(corpora: Corpora) -> None:
    rows = []
    for name, title in PHRASE_CORPORA.items():
        models = (build(f"without-{left}", corpora) for left in ("nothing", name))
        test = corpora.part(name, "test")
        rows.append((title, *(percent(scored(test, model=model)["f1"]) for model in models)))
    header = ("Test part", "F1, trained on all", "F1, trained on the others")
    publish("models.md", "left-out", markdown(header, rows))


def _fine_tuning(corpora: Corpora) -> None:
    before, after = (
        each_scored(corpora.part("makam", "test"), build(name, corpora))[:, 2]
        for name in ("without-makam", "makam-tuned")
    )
    text = (
        f"Fine-tuning the model that saw no makam on 50 pieces takes it from "
        f"{percent(before.mean())} to {percent(after.mean())} on the makam test part: "
        f"{difference(paired(after, before, 0))}."
    )
    publish("models.md", "fine-tuning", text)
