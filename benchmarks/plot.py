"""`python -m benchmarks.plot` draws the growth curves of the last runs into docs/images/."""

import json
import textwrap
from collections import defaultdict

from matplotlib.figure import Figure

from benchmarks.bench import RESULTS
from tests.support.processes import ROOT

COLOURS = {"embedded": "#4f52d4", "cluster": "#c2571a"}
COLUMNS = 4


def main() -> None:
    panels = defaultdict[tuple[str, str], dict[str, dict[str, float]]](dict)
    for path in sorted(RESULTS.glob("*.json"), reverse=True):
        for result in json.loads(path.read_text()):
            if len(result["curve"]) > 2:
                panels[result["work"], result["unit"]][path.stem.partition("-")[0]] = result[
                    "curve"
                ]

    figure = Figure(figsize=(12, 8), layout="constrained")
    for number, ((work, unit), curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(-(-len(panels) // COLUMNS), COLUMNS, number)
        for profile, curve in curves.items():
            sizes = [int(size) for size in curve]
            axes.plot(sizes, list(curve.values()), "o-", color=COLOURS[profile], label=profile)
        axes.set_title(textwrap.fill(work, 36), fontsize=9)
        highest = max(value for curve in curves.values() for value in curve.values())
        axes.set(xscale="log", ylabel=unit, ylim=(0, 1.25 * highest))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower right",
        ncols=2,
        frameon=False,
    )
    figure.savefig(ROOT / "docs" / "images" / "growth.png", dpi=90)


if __name__ == "__main__":
    main()
