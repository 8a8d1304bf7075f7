"""Computes shapes for the templates' SVG plots, in a box 100 wide and 40 high."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairshelf_model.arrays import Floats

HEIGHT = 40
BIAS_REACH = 2


class Bar(NamedTuple):
    x: float
    width: float
    height: float


def curve(values: Sequence[float]) -> str:
    """Returns the points of a polyline that fills the box."""
    low, span = min(values), max(max(values) - min(values), 1e-9)
    places = np.linspace(1, 99, len(values))
    return " ".join(
        f"{x:.1f},{HEIGHT - 2 - (value - low) / span * (HEIGHT - 4):.1f}"
        for x, value in zip(places, values, strict=True)
    )


def bias_bars(biases: Floats) -> list[Bar]:
    counts, _ = np.histogram(np.clip(biases, -BIAS_REACH, BIAS_REACH), 40, (-BIAS_REACH, BIAS_REACH))
    return [
        Bar(2.5 * place, 2.2, round(HEIGHT * count / max(counts.max(), 1), 2)) for place, count in enumerate(counts)
    ]


def on_bias_axis(bias: float) -> float:
    return float(np.interp(bias, [-BIAS_REACH, BIAS_REACH], [0, 100]))


def on_star_axis(stars: float) -> float:
    return (stars - 1) * 25
