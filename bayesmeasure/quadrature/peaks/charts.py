"""A cell as all of ℝᵈ: a bounded coordinate is written by its log-distance from an end, or its log-odds."""

import numpy as np

from bayesmeasure.quadrature.cells import Cell
from bayesmeasure.quadrature.formulas.arithmetic import Coordinate, Frame, Points
from bayesmeasure.quadrature.formulas.compiler import Compiler
from bayesmeasure.quadrature.formulas.integrand import Integrand, Values


class Chart:
    """A map y ↦ x from ℝᵈ onto the inside of a cell. An array of points y has one in each line."""

    def __init__(self, cell: Cell, compile: Compiler) -> None:
        self.cell = cell
        self.ends = [[None if end.is_infinite else compile(end) for end in axis[1:]] for axis in cell]
        self.lengths = [
            compile(high - low) if all(ends) else None
            for (_, low, high), ends in zip(cell, self.ends, strict=True)
        ]

    def points(self, y: np.ndarray) -> tuple[Points, np.ndarray]:
        """The points x, and log |dx/dy|."""
        points: Points = {}
        jacobian = np.zeros(len(y))
        for axis, ends, length, column in zip(self.cell, self.ends, self.lengths, y.T.copy(), strict=True):
            if not any(ends):
                points[axis.variable] = Coordinate(column)
                continue
            frame = Frame(points)
            low, high = (end.value(frame) if end else np.nan for end in ends)
            if length is None:
                anchor, side, log = low if ends[0] else high, np.array(1.0 if ends[0] else -1.0), column
                jacobian += log
            else:
                anchor, side = np.where(column < 0, low, high), np.where(column < 0, 1.0, -1.0)
                share = np.log1p(np.exp(-np.abs(column)))
                log = length.log(frame)[1] - np.abs(column) - share
                jacobian += log - share
            wide = log.size and not np.abs(log).max() < 300
            points[axis.variable] = Coordinate(
                side * np.exp(log), anchor + np.zeros(len(y)), log if wide else None
            )
        return points, jacobian

    def values(self, f: Integrand, y: np.ndarray) -> Values:
        """The density of f dx in y."""
        points, jacobian = self.points(y)
        return f(points).weighted(jacobian)

    def places(self, y: np.ndarray) -> np.ndarray:
        """The points x as plain floats."""
        return np.column_stack([x.value for x in self.points(y)[0].values()])

    def inverse(self, x: np.ndarray) -> np.ndarray:
        """The y of plain points x: infinite at an end, and NaN outside."""
        frame = Frame(
            {axis.variable: Coordinate(column) for axis, column in zip(self.cell, x.T, strict=True)}
        )
        columns = []
        for (low, high), column in zip(self.ends, x.T, strict=True):
            above = np.log(column - low.value(frame)) if low else 0
            below = np.log(high.value(frame) - column) if high else 0
            columns.append(above - below if low and high else above + below if low or high else column)
        return np.column_stack(columns)
