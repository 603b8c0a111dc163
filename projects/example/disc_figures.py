"""The figures of the convergence study. Each method keeps its colour and marker throughout."""

from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from matplotlib.ticker import NullLocator
from point_sets import Array

COLOURS = {"ray": "#0072b2", "area": "#d55e00"}
MARKERS = {"ray": "o", "area": "s"}
SAMPLERS = {"random": "random", "sobol": "Sobol"}

matplotlib.rc("font", family="STIXGeneral", size=10)
matplotlib.rc("mathtext", fontset="stix")
matplotlib.rc("legend", frameon=False, fontsize=9)
matplotlib.rc("lines", linewidth=0.9, markersize=4.5)


class Curves(NamedTuple):
    """Errors by gap and sample size, and orders by gap, each with its standard error."""

    error: Array
    error_spread: Array
    order: Array
    order_spread: Array


def panels(titles: list[str], height: float, **margins: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(6.3, height))
    grid = figure.add_gridspec(1, len(titles))
    grid.update(**margins)
    row = [figure.add_subplot(grid[index]) for index in range(len(titles))]
    for axes, letter, title in zip(row, "abc", titles, strict=False):
        axes.set_title(f"({letter}) {title}", loc="left", fontsize=10, y=1.0)
    return figure, row


def mark(axes: Axes, method: str, x: Array, y: Array, spread: Array, joined: bool) -> None:
    estimator, sampler = method.split("_")
    colour, style = COLOURS[estimator], MARKERS[estimator] + ("-" if joined else "")
    face = colour if sampler == "sobol" else "white"
    axes.errorbar(x, y, spread, fmt=style, color=colour, mfc=face, label=f"{estimator}, {SAMPLERS[sampler]}")


def sketch(axes: Axes) -> None:
    for level in (0.0, 1.5):
        axes.add_patch(Ellipse((0, level), 2, 0.56, facecolor="0.92", edgecolor="black", linewidth=0.8))
    axes.plot([0, 0], [-0.45, 1.95], "-.", color="0.5", linewidth=0.6)
    axes.plot([0, -0.55, -0.55], [0, -0.05, 0.8], color="0.3", linewidth=0.6)
    axes.plot([0, 0.55], [1.5, 1.58], color="0.3", linewidth=0.6)
    axes.plot([-0.55, 0.55], [-0.05, 1.58], "o-", color=COLOURS["area"], markersize=3)
    arrow = {"arrowstyle": "<->", "linewidth": 0.6, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", (1.15, 0), (1.15, 1.5), arrowprops=arrow)
    axes.annotate("", (0, 0), (1, 0), arrowprops=arrow)
    axes.text(1.2, 0.7, "$H$")
    axes.text(0.35, 0.04, "$R$")
    axes.text(0.15, 0.75, "$s$")
    axes.text(-0.5, 0.42, r"$\theta$")
    axes.text(-0.35, -0.19, "$r_1$")
    axes.text(0.1, 1.61, "$r_2$")
    axes.text(-1.05, -0.4, "$A_1$")
    axes.text(-1.05, 1.8, "$A_2$")
    axes.set(xlim=(-1.1, 1.45), ylim=(-0.55, 2.05))
    axes.set_axis_off()


def section() -> Array:
    """A grid of points on the plane of the cube where the azimuth is an eighth of a turn."""
    centres = (np.arange(240) + 0.5) / 240
    first, second = np.meshgrid(centres, centres)
    return np.array([first, second, np.full_like(first, 1 / 8)])


def integrands(points: Array, ray: Array, area: Array) -> None:
    titles = ["Geometry", "Ray integrand", "Area integrand"]
    figure, row = panels(titles, 2.2, left=0.01, right=0.98, bottom=0.19, top=0.89, wspace=0.36)
    sketch(row[0])
    first, second = points[:2]
    row[1].contourf(first, second, ray, levels=[0.5, 1.5], colors=[COLOURS["ray"]], alpha=0.4)
    row[1].text(0.08, 0.08, "hit")
    row[1].text(0.55, 0.6, "miss")
    contours = row[2].contour(first, second, area, levels=6, colors=COLOURS["area"], linewidths=0.8)
    row[2].clabel(contours, fontsize=8, manual=[(place, place) for place in (0.26, 0.5, 0.84)])
    for axes in row[1:]:
        axes.set(xlabel="$u_1$", ylabel="$u_2$", xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    figure.savefig("integrands.pdf")


def point_sets(random: Array, sobol: Array) -> None:
    titles = ["Random points", "Scrambled Sobol points"]
    figure, row = panels(titles, 2.6, left=0.12, right=0.92, bottom=0.16, top=0.91, wspace=0.3)
    for axes, points in zip(row, (random, sobol), strict=True):
        lines = np.linspace(0, 1, 17).tolist()
        axes.hlines(lines, 0, 1, color="0.85", linewidth=0.4)
        axes.vlines(lines, 0, 1, color="0.85", linewidth=0.4)
        axes.plot(points[0], points[1], ".", color="black", markersize=2.5)
        axes.set(xlabel="$u_1$", ylabel="$u_2$", xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set_aspect("equal")
    figure.savefig("points.pdf")


def convergence(sizes: Array, curves: dict[str, Curves], predicted: dict[str, Array], index: int) -> None:
    """Error against sample size, at the gap with this index."""
    titles = ["Ray estimator", "Area estimator"]
    figure, row = panels(titles, 3.0, left=0.1, right=0.985, bottom=0.15, top=0.92, wspace=0.2)
    lowest = min(curve.error[index].min() for curve in curves.values())
    for axes, name, (order, written) in zip(row, COLOURS, ((2 / 3, "2/3"), (3 / 2, "3/2")), strict=True):
        for method in (f"{name}_{sampler}" for sampler in SAMPLERS):
            mark(axes, method, sizes, curves[method].error[index], curves[method].error_spread[index], joined=False)
        axes.plot(sizes, predicted[name][index], color="black", label="predicted, random")
        guide = curves[f"{name}_sobol"].error[index, -1] * (sizes / sizes[-1]) ** -order
        axes.plot(sizes, guide, "--", color="0.4", label=f"slope \N{MINUS SIGN}{written}")
        axes.set(xscale="log", yscale="log", xlabel="Sample size $N$", ylim=(lowest / 2, 1))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_minor_locator(NullLocator())
        axes.legend(loc="lower left")
    row[0].set_ylabel(r"Relative error $\varepsilon$")
    figure.savefig("convergence.pdf")


def gaps(gap: Array, curves: dict[str, Curves], predicted: dict[str, Array]) -> None:
    titles = ["Error at the largest sample size", "Fitted order"]
    figure, (left, right) = panels(titles, 3.0, left=0.1, right=0.985, bottom=0.15, top=0.92, wspace=0.3)
    for method, curve in curves.items():
        mark(left, method, gap, curve.error[:, -1], curve.error_spread[:, -1], joined=method.endswith("sobol"))
        mark(right, method, gap, curve.order, curve.order_spread, joined=method.endswith("sobol"))
    for errors in predicted.values():
        left.plot(gap, errors[:, -1], color="black")
    for order in (1 / 2, 2 / 3, 3 / 2):
        right.axhline(order, linestyle="--", color="0.4", linewidth=0.7)
    left.set(yscale="log", ylabel=r"Relative error $\varepsilon$")
    right.set(ylabel="Order $p$", ylim=(0.4, 1.6))
    left.legend(loc="lower left")
    for axes in (left, right):
        axes.set(xscale="log", xlabel="Gap $h = H/R$")
        axes.set_xticks(gap[::2], [f"{value:g}" for value in gap[::2]])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_minor_locator(NullLocator())
    figure.savefig("gaps.pdf")
