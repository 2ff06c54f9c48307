"""Accuracy against scoring speed on MSRP, for the README.

    python -m benchmarks.plot speed.json peers.jsonl docs/accuracy-speed.png

The inputs are what `benchmarks.speed --json` and `benchmarks.peer_accuracy` wrote.
"""

import argparse
import json
from pathlib import Path
from statistics import mean, median

from matplotlib.figure import Figure

from benchmarks.speed import PEERS, TRAINED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("speed", "peers", "output"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    speed = json.loads(args.speed.read_bytes())["1"]
    runs = map(json.loads, args.peers.read_text().splitlines())
    tuned = {run["peer"]: run["test_accuracy"] for run in runs if run["corpus"] == "msrp"}
    points = {
        f"mgcnn {config}": (config, mean(speed[config]["test_accuracy"]), "#1864ab") for config in TRAINED
    }
    points |= {f"{name}, int8": (f"{name}, int8", tuned[key], "#868e96") for key, name in PEERS.items()}

    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for label, (system, accuracy, colour) in points.items():
        place = median(speed[system]["pairs_per_second"]), 100 * accuracy
        axes.scatter(*place, color=colour, s=50)
        axes.annotate(label, place, xytext=(0, 8), textcoords="offset points", ha="center", color=colour)
    axes.set(
        xscale="log",
        xlabel="Pairs scored a second, from strings, on one core",
        ylabel="MSRP test accuracy, %",
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.15)
    axes.grid(alpha=0.3)
    figure.savefig(args.output, dpi=110)


if __name__ == "__main__":
    main()
