"""Measures on the line. A density is per unit length and a mass is not, so the two never share a scale."""

from typing import Any

import numpy as np

from bayesmeasure.display.pictures import style
from bayesmeasure.display.pictures.profiles import Profile, Window, padded, top_of

_MOST_DOTS = 80
#: No picture is wider than this many stems.
_MOST_STEMS = 2000


def _tallest(x: np.ndarray, mass: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """Of the stems that would be drawn on top of each other, only the tallest."""
    if len(x) <= _MOST_STEMS:
        return x, mass
    columns = np.digitize(x, np.linspace(*window, _MOST_STEMS))
    order = np.lexsort((-mass, columns))
    kept = order[np.unique(columns[order], return_index=True)[1]]
    return x[kept], mass[kept]


class Canvas:
    """Axes with a scale for densities and one for masses. The second is added only if both are needed."""

    def __init__(self, ax: Any, profiles: list[Profile], window: Window) -> None:
        self.ax, self.profiles = ax, profiles
        curves, atoms = any(p.curves for p in profiles), any(p.has_atoms for p in profiles)
        self.for_masses = ax.twinx() if curves and atoms else ax
        self._tops = dict.fromkeys((ax, self.for_masses), 0.0)
        labels = [key for profile in profiles for key in profile.labels or ()]
        #: The place of each label along the axis.
        self.labels = {key: i for i, key in enumerate(dict.fromkeys(labels))}
        self.window = (-0.6, len(self.labels) - 0.4) if labels else padded(window)
        ax.set_ylabel("density" if curves else "mass")
        if self.for_masses is not ax:
            self.for_masses.set_ylabel("mass of an atom (stems)")
            self.for_masses.spines["top"].set_visible(False)

    def top(self, ax: Any) -> float:
        return self._tops[ax]

    def curve(self, x: np.ndarray, y: np.ndarray, colour: str, name: str | None, fill: bool = False) -> None:
        top = top_of(x, y)
        self._tops[self.ax] = max(self._tops[self.ax], top)
        y = np.minimum(y, 1e3 * top)
        self.ax.plot(x, y, color=colour, label=name, linewidth=1.8)
        if fill:
            self.ax.fill_between(x, y, color=colour, alpha=0.15, linewidth=0)

    def stems(self, x: np.ndarray, mass: np.ndarray, colour: str, name: str | None, side: float = 0) -> None:
        """Stems, moved a little to one `side` so that those of another measure do not hide them."""
        ax, finite = self.for_masses, np.isfinite(mass)
        self._tops[ax] = max(self._tops[ax], mass[finite].max(initial=0))
        if self.labels and len(x) <= _MOST_DOTS:
            ax.bar(x + side * 0.7, mass, 0.7 / len(self.profiles), color=colour, label=name)
            return
        width = self.window[1] - self.window[0]
        if (count := np.count_nonzero((self.window[0] <= x) & (x <= self.window[1]))) < 2 * _MOST_DOTS:
            x = x + side * min(0.6 * np.diff(x).min(initial=width), 0.012 * width * len(self.profiles))
        (x, mass), few = _tallest(x[finite], mass[finite], self.window), count <= _MOST_DOTS
        ax.vlines(x, 0, mass, color=colour, linewidth=1.8 if few else 0.8, alpha=1 if few else 0.5)
        ax.plot(x, mass, "o", color=colour, markersize=5 if count < 30 else 3 if few else 1, label=name)

    def atoms_of(self, profile: Profile) -> tuple[np.ndarray, np.ndarray]:
        x, mass = profile.atoms(self.window)
        if profile.labels is not None:
            x = np.array([self.labels[key] for key in profile.labels], dtype=float)
        return x, mass

    def measure(self, profile: Profile, colour: str, name: str | None = None, fill: bool = False) -> None:
        if profile.curves:
            x = profile.grid(self.window)
            self.curve(x, profile.density(x), colour, name, fill)
        if profile.has_atoms:
            i, n = self.profiles.index(profile), len(self.profiles)
            x, mass = self.atoms_of(profile)
            shared = any(
                np.isin(x, self.atoms_of(other)[0]).any() for other in self.profiles if other is not profile
            )
            if n == 1 and profile.curves:  # the colour ties the stems to their own scale
                colour = style.ORANGE
                self.for_masses.tick_params(axis="y", colors=colour)
                self.for_masses.yaxis.label.set_color(colour)
            self.stems(x, mass, colour, name, (i - (n - 1) / 2) / n if shared or self.labels else 0)

    def finish(self, title: str, x: str) -> None:
        for ax, top in self._tops.items():
            ax.set_ylim(0, 1.08 * (top or 1))
        self.ax.set_xlim(self.window)
        formatter = self.ax.xaxis.get_major_formatter()
        if hasattr(formatter, "set_useOffset") and np.ptp(self.window) > 1e-5 * abs(self.window[0]):
            formatter.set_useOffset(False)  # 1000.2 reads better than 0.2 + 1e3
        style.label(self.ax, title, x)
        if self.labels:
            style.name_ticks(self.ax.xaxis, range(len(self.labels)), list(map(str, self.labels)))
        elif not any(p.curves or (p.atoms()[0] % 1).any() for p in self.profiles):
            self.ax.locator_params(axis="x", integer=True)
        if any(ax.get_legend_handles_labels()[1] for ax in self._tops):
            style.legend(self.ax, self.for_masses)
