"""Phrase segmentation. A method is a module with `find`, and a line in `METHODS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from transphrase import __version__
from transphrase.errors import UsageError, choose
from transphrase.melody import Melody, Phrases, in_lots, phrase_ends
from transphrase.models import Model, bundled, load_model
from transphrase.models.runtime import Trained, on_cpu, with_advisers
from transphrase.phrases.method import STYLES, Boundaries, Taste


@dataclass(frozen=True)
class Method:
    module: str
    learned: bool = True
    """Whether it runs a model; the bundled one has the method's name."""


DEFAULT = "cadence"
METHODS = {
    DEFAULT: Method("cadence"),
    "transphrase": Method("tagger"),
    "bilstm-crf": Method("tagger"),
    "cnn-crf": Method("tagger"),
    "random-forest": Method("forest"),
    "etpr": Method("surprise"),
    "rbm": Method("surprise"),
    "grouper": Method("grouper", learned=False),
    "lbdm": Method("lbdm", learned=False),
    "pause": Method("pause", learned=False),
}


class Segmenter:
    """A method or a model, loaded once. Calling it gives melodies with a new `phrases` layer."""

    def __init__(
        self,
        method: str | None = None,
        model: Path | None = None,
        taste: Taste | None = None,
        runtime: Callable[[Model], Trained] = on_cpu,
    ) -> None:
        if method and model:
            raise UsageError("give a method or a model, not both")
        self._taste = taste or Taste()
        self.by = model.stem if model else method or DEFAULT
        self.credit = {"name": self.by, "version": __version__}
        arch = self.by
        self._trained = None
        if model or choose(METHODS, self.by, "method").learned:
            loaded = load_model(model or bundled(self.by))
            arch, self.credit = loaded.arch, loaded.credit
            if arch not in METHODS:
                raise UsageError(f"{loaded.path} is a {arch} model; give one that finds phrases")
            self._trained = with_advisers(loaded, runtime)
        if self._taste != Taste() and arch != DEFAULT:
            raise UsageError(f"style and granularity belong to the default method, not to {arch}")
        if self._taste.style:
            choose(dict.fromkeys(STYLES), self._taste.style, "style")
        self._find = import_module(f"{__name__}.{METHODS[arch].module}").find

    def boundaries(self, melodies: Sequence[Melody]) -> list[Boundaries]:
        arguments = (self._trained, self._taste) if self._trained else ()
        return [found for lot in in_lots(melodies) for found in self._find(lot, *arguments)]

    def __call__(self, melodies: Sequence[Melody]) -> list[Melody]:
        found = zip(melodies, self.boundaries(melodies), strict=True)
        return [replace(melody, phrases=self._layer(boundaries)) for melody, boundaries in found]

    def _layer(self, boundaries: Boundaries) -> Phrases:
        ends, confidence = phrase_ends(boundaries.is_end), None
        if boundaries.probability is not None:
            confidence = [*boundaries.probability.take(ends[:-1]).round(3).tolist(), 1.0]
        return Phrases(ends, self.by, confidence, extra={"model": self.credit})
