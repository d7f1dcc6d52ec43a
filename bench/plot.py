"""Draws TFLOP/s against n from the CSV file that calls.py writes."""

import argparse
import csv

import matplotlib.pyplot as plt

STYLES = {
    "Floor": ("0.3", ":"),
    "gpublas": ("tab:green", "o-"),
    "NVBLAS": ("tab:orange", "s-"),
    "copy + cuBLAS": ("tab:blue", "^-"),
    "OpenBLAS": ("tab:red", "v-"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv")
    parser.add_argument("picture")
    arguments = parser.parse_args()
    with open(arguments.csv, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))

    figure, panels = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    for kind, panel in zip("ds", panels, strict=True):
        for name, (colour, style) in STYLES.items():
            times = {
                int(row["n"]): float(row[name]) for row in rows if row["type"] == kind and row[name]
            }
            rates = [2e-9 * n**3 / milliseconds for n, milliseconds in times.items()]
            panel.plot(list(times), rates, style, color=colour, label=name)
        sizes = sorted({int(row["n"]) for row in rows})
        panel.set_xscale("log", base=2)
        panel.set_xticks(sizes, [str(n) for n in sizes])
        panel.set(title=f"{kind}gemm, whole calls from host memory", xlabel="n")
        panel.grid(alpha=0.3)
    panels[0].set(ylabel="TFLOP/s", ylim=(0, None))
    panels[0].legend()
    figure.savefig(arguments.picture, dpi=100)


if __name__ == "__main__":
    main()
