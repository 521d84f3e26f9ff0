"""Draws docs/images/speed.svg from the first table of docs/performance.md, which holds the measured figures."""

from itertools import dropwhile, takewhile
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
COLOURS = ["#1f6feb", "#9ecbff", "#24292f", "#8c959f", "#d0d7de"]


def read_table():
    """The corpora, and each library's speeds on them."""
    lines = (DOCS / "performance.md").read_text(encoding="utf-8").splitlines()
    table = takewhile(lambda line: line.startswith("|"), dropwhile(lambda line: not line.startswith("|"), lines))
    header, _, *rows = ([cell.strip(" *") for cell in line.strip("|").split("|")] for line in table)
    corpora, *columns = zip(*rows, strict=True)
    libraries = zip(header[1:], columns, strict=True)
    return corpora, {name: list(map(float, column)) for name, column in libraries if not column[0].endswith("x")}


def main():
    corpora, speeds = read_table()
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tokenwerk", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
    width = 0.84 / len(speeds)
    for index, ((name, values), colour) in enumerate(zip(speeds.items(), COLOURS, strict=True)):
        places = [group + (index + 0.5) * width - 0.42 for group in range(len(corpora))]
        axes.bar_label(axes.bar(places, values, width * 0.92, label=name, color=colour), fmt="%.0f", fontsize=7)
    axes.set_xticks(range(len(corpora)), corpora)
    axes.set(ylabel="MB/s", title="o200k_base on unseen text: one core, str in, list[int] out")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2)
    figure.savefig(DOCS / "images" / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
