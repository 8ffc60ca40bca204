"""`segment` and `train` on a GPU, beside the same machine's processor."""

import os

import orjson
import torch

from scripts.bench.harness import Bench
from scripts.bench.inputs import essen, stored

EPOCHS = 2


def run(bench: Bench) -> None:
    if not torch.cuda.is_available():
        raise SystemExit("this part needs a CUDA card")
    cores = len(os.sched_getaffinity(0))
    bench.findings.append(f"The card is an {torch.cuda.get_device_name()}.")
    tenfold = stored(bench, "Essen, ten times", essen(bench), 10)
    for device in ("cpu", "cuda"):
        command = f"segment --device {device}"
        bench.command(
            f"`{command}`", tenfold.title, tenfold.notes, f"{command} < {tenfold.path}", cores
        )
    corpus, log = stored(bench, "Essen", essen(bench)), bench.folder / "epochs.jsonl"
    for flags, used in (
        ("", 2),
        (" --device cuda", cores),
        (" --device cuda --batch-size 128", cores),
    ):
        command = f"train{flags} --epochs {EPOCHS} --out card.model {corpus.path} > {log}"
        title = f"Essen, {EPOCHS} epochs"
        bench.command(f"`train{flags}`", title, EPOCHS * corpus.notes, command, used)
        seconds = orjson.loads(log.read_bytes().splitlines()[-1])["seconds"]
        bench.findings.append(f"A further epoch of `train{flags}` takes {seconds:.1f} s.")
