"""The trained network: embeddings, two hidden layers and one score. training/README.md says how it is made."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from spanloom_ingestion.redaction.names.features import Features, Lexicon

WEIGHTS = Path(__file__).with_name("weights.npz")
LAYERS = 3

Scores = NDArray[np.float32]


class Model:
    def __init__(self, path: Path = WEIGHTS) -> None:
        with np.load(path) as arrays:
            self.lexicon = Lexicon(arrays["keys"])
            # For each row, the flags of a first letter with which the word is judged: anywhere, or beside a name.
            self.leads: NDArray[np.uint8] = arrays["leads"]
            self.follows: NDArray[np.uint8] = arrays["follows"]
            self.is_title: NDArray[np.bool_] = arrays["is_title"]
            self._tables = [arrays[name] for name in Features._fields]
            self._layers = [(arrays[f"weight{number}"], arrays[f"bias{number}"]) for number in range(LAYERS)]

    def score(self, features: Features) -> Scores:
        """The log-odds that each word is part of a person's name."""
        embedded = [
            table.take(indices, axis=0).reshape(len(indices), -1)
            for table, indices in zip(self._tables, features, strict=True)
        ]
        values = np.concatenate(embedded, axis=1, dtype=np.float32)
        for number, (weight, bias) in enumerate(self._layers, 1):
            values = values @ weight
            values += bias
            if number < LAYERS:
                np.maximum(values, np.zeros_like(values), out=values)  # several times faster than with a scalar
        return values[:, 0]
