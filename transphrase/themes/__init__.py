"""Theme finding. A method is a module with `finder`, and a line in `METHODS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from transphrase import __version__
from transphrase.errors import UsageError, choose
from transphrase.melody import Melody, Themes
from transphrase.models import Model, bundled, load_model
from transphrase.models.runtime import Trained, on_cpu
from transphrase.phrases import Segmenter
from transphrase.themes.method import Wishes


@dataclass(frozen=True)
class Method:
    model: str | None = None
    """The name, and the architecture, of the bundled model."""
    option: str | None = None
    """The field of `Wishes` that is this method's alone."""


DEFAULT, ENCODER = "refrain", "theme-encoder"
METHODS = {
    DEFAULT: Method("theme-ranker", "variation"),
    "cl": Method(ENCODER, "eps"),
    "cm": Method(),
    "cosiatec": Method(),
}


class ThemeFinder:
    """A method, loaded once. Calling it gives melodies with a new `themes` layer."""

    def __init__(
        self,
        method: str | None = None,
        model: Path | None = None,
        wishes: Wishes | None = None,
        runtime: Callable[[Model], Trained] = on_cpu,
    ) -> None:
        wishes = wishes or Wishes()
        name = method or ("cl" if model else DEFAULT)
        own = choose(METHODS, name, "method")
        for other, kind in METHODS.items():
            if kind.option and other != name and getattr(wishes, kind.option) is not None:
                raise UsageError(f"{kind.option} belongs to the method {other}, not to {name}")
        self.by = model.stem if model else name
        self.credit = {"name": name, "version": __version__}
        loaded: Any = None
        if path := model or (own.model and bundled(own.model)):
            loaded = load_model(Path(path))
            if loaded.arch != own.model:
                raise UsageError(f"{path} is a {loaded.arch} model, which {name} cannot use")
            self.credit = loaded.credit
        self._find = import_module(f"{__name__}.{name}").finder(
            wishes, runtime(loaded) if name == "cl" else loaded
        )
        self.segmenter = Segmenter(runtime=runtime) if name == DEFAULT else None

    def __call__(self, melodies: Sequence[Melody]) -> list[Melody]:
        if self.segmenter:
            found = iter(self.segmenter([melody for melody in melodies if not melody.phrases]))
            melodies = [melody if melody.phrases else next(found) for melody in melodies]
        return [
            replace(melody, themes=Themes(ranked, self.by, {"model": self.credit}))
            for melody, ranked in (self._find(melodies) if melodies else ())
        ]
