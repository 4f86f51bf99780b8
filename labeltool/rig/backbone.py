"""Turn a prepared photo into patch features. Training, the app and the rig all run this one graph."""

import numpy as np
from numpy.typing import NDArray

from labeltool.records import Rgb
from labeltool.rig.runtime import open_session
from labeltool.store.bundle import digest_of


class Backbone:
    def __init__(self, graph: bytes) -> None:
        self.graph, self.digest = graph, digest_of(graph)
        self._session = open_session(graph)

    def features(self, pixels: Rgb) -> NDArray[np.int8]:
        """(rows, columns, channels)."""
        return self._session.run(None, {"pixels": pixels[None]})[0][0]
