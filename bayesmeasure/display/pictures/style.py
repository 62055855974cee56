"""What all pictures share: colours that colour-blind readers can tell apart, and text that stays text."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

BLUE, ORANGE, GREEN, GREY, INK = "#0072b2", "#d55e00", "#009e73", "#8a8a8a", "#222222"
SERIES = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", INK, GREY)
#: Light enough to write on.
FILLS = (
    *("#a6cee3", "#fdbf6f", "#b2df8a", "#fb9a99", "#cab2d6", "#ffed6f"),
    *("#8dd3c7", "#e5c494", "#fccde5", "#bdbdbd", "#80b1d3", "#d9ef8b"),
)
#: At most this many points or outcomes are named along an axis.
MOST_TICKS = 16
LONGEST_TITLE = 64


def literal(text: str, longest: int = LONGEST_TITLE) -> str:
    """Text cut to a length, with no dollar sign left for Matplotlib to read as a formula."""
    text = " ".join(text.split())
    if text.startswith("_"):  # a legend would leave it out
        text = " " + text
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def title_of(obj: object, otherwise: str) -> str:
    """The object as it prints, with θ² for θ**2, if that fits."""
    printed = re.sub(r"\*\*([2-9])(?![\d.])", lambda found: "²³⁴⁵⁶⁷⁸⁹"[int(found[1]) - 2], repr(obj))
    printed = re.sub(r"\bpi\b", "π", printed.replace("**", "^").replace("*", "·"))
    return printed if len(printed) <= LONGEST_TITLE else otherwise


def label(ax: Any, title: str, x: str = "", y: str | None = None) -> None:
    ax.set_title(literal(title), fontsize="medium")
    ax.set_xlabel(literal(x))
    if y is not None:
        ax.set_ylabel(literal(y))
    ax.spines[["top", "right"]].set_visible(False)


def name_ticks(axis: Any, places: Sequence[float] | np.ndarray, names: Sequence[str]) -> None:
    """Name the places along an axis, or every few of them."""
    every = -(-len(names) // MOST_TICKS)
    shown = [literal(name, 18) for name in names[::every]]
    crowded = axis.axis_name == "x" and len(shown) * max(map(len, shown)) > 64
    axis.set_ticks(places[::every], shown, **({"rotation": 45, "ha": "right"} if crowded else {}))


def legend(ax: Any, *others: Any) -> None:
    """One legend, under the picture so that it hides nothing, for the axes and those laid over them."""
    entries = {
        name: handle
        for each in (*others, ax)
        for handle, name in zip(*each.get_legend_handles_labels(), strict=True)
    }
    names = list(dict.fromkeys([*ax.get_legend_handles_labels()[1], *entries]))
    columns = max(1, min(len(names), 100 // (8 + max(map(len, names)))))
    ax.legend(
        [entries[name] for name in names],
        names,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.8,
        ncols=columns,
        frameon=False,
        fontsize="small",
    )
