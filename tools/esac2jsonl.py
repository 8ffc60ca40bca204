from .options import Batch, Inputs, Reading, bundled
from .pipe import pipe


@bundled
def command(inputs: Inputs, batch: Batch) -> None:
    """Turn EsAC songs into records, with one phrase for each line of the melody."""
    pipe("esac2jsonl", inputs, Reading(format="esac"), batch)
