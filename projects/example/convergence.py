"""Convergence of four estimates of the view factor between equal coaxial discs. Lengths are in disc radii."""

import json
from collections.abc import Iterator
from pathlib import Path

import disc_figures
import numpy as np
from point_sets import Array, scrambled, sobol_cells

METHODS = {
    "ray_random": "ray estimator with random points",
    "ray_sobol": "ray estimator with Sobol points",
    "area_random": "area estimator with random points",
    "area_sobol": "area estimator with Sobol points",
}
OCTAVES = 4  # of gap, on each side of the reference gap
FIRST_EXPONENT = 4
FIRST_FITTED_EXPONENT = 8
QUADRATURE_NODES = 128
RESAMPLES = 400


def closed_form(gap: Array) -> Array:
    return 4 / (gap + np.sqrt(gap**2 + 4)) ** 2


def kernel_moments(gaps: Array) -> tuple[Array, Array]:
    """The mean and mean square of the kernel, by Gauss-Legendre quadrature over the lateral distance.

    Two uniform points of a disc lie 2 sin(t) apart with the density below, for t from 0 to pi / 2.
    """
    nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODES)
    angle = (nodes + 1) * np.pi / 4
    sine, cosine = np.sin(angle), np.cos(angle)
    density = 16 / np.pi * sine * cosine * (np.pi / 2 - angle - sine * cosine)
    kernel = gaps[:, None] ** 2 / (gaps[:, None] ** 2 + 4 * sine**2) ** 2
    measure = density * weights * np.pi / 4
    return kernel @ measure, kernel**2 @ measure


def ray_scores(points: Array, gaps: Array) -> Iterator[Array]:
    """For each gap, whether a diffusely emitted ray lands on the other disc."""
    radius, tangent = np.sqrt(points[0]), np.sqrt(points[1] / (1 - points[1]))
    cross = 2 * radius * np.cos(2 * np.pi * points[2])
    for gap in gaps:
        reach = gap * tangent
        yield (points[0] + reach * (reach + cross) <= 1).astype(np.float64)


def area_scores(points: Array, gaps: Array) -> Iterator[Array]:
    """For each gap, the exchange kernel between one uniform point on each disc."""
    lateral_squared = points[0] + points[1] - 2 * np.sqrt(points[0] * points[1]) * np.cos(2 * np.pi * points[2])
    for gap in gaps:
        yield gap**2 / (gap**2 + lateral_squared) ** 2


def estimate(gaps: Array, exponents: range, replicates: int, generator: np.random.Generator) -> dict[str, Array]:
    """For each method, the estimates by replicate, gap and sample size. Smaller samples are prefixes of the largest."""
    sizes = 2 ** np.array(exponents)
    starts = np.concatenate([[0], sizes[:-1]])
    cells = sobol_cells(exponents[-1])
    found: dict[str, list[list[Array]]] = {method: [] for method in METHODS}
    for _ in range(replicates):
        for sampler, points in (("random", generator.random(cells.shape)), ("sobol", scrambled(cells, generator))):
            for estimator, scores in (("ray", ray_scores), ("area", area_scores)):
                means = [np.add.reduceat(score, starts).cumsum() / sizes for score in scores(points, gaps)]
                found[f"{estimator}_{sampler}"].append(means)
    return {method: np.array(means) for method, means in found.items()}


def fitted_order(errors: Array, exponents: range) -> Array:
    """Minus the least-squares slope of log error against log size, along the last axis."""
    fitted = np.arange(FIRST_FITTED_EXPONENT, exponents.stop, dtype=np.float64)
    centred = fitted - fitted.mean()
    return np.asarray(-np.log2(errors[..., -fitted.size :]) @ centred / (centred @ centred))


def main() -> None:
    params = json.loads(Path("params.json").read_text())
    generator, replicates = np.random.default_rng(params["seed"]), params["replicates"]
    gaps = params["reference_gap"] * 2.0 ** np.arange(-OCTAVES, OCTAVES + 1)
    exponents = range(FIRST_EXPONENT, params["largest_exponent"] + 1)
    sizes = 2.0 ** np.array(exponents)
    exact = closed_form(gaps)
    mean, mean_square = kernel_moments(gaps)
    variances = {"ray": exact * (1 - exact), "area": mean_square - mean**2}
    predicted = {name: np.sqrt(variance[:, None] / sizes) / exact[:, None] for name, variance in variances.items()}
    measurements: dict[str, dict[str, object]] = {}

    def report(name: str, label: str, value: object, axis: str | None = None, spread: object = None) -> None:
        numbers = {"value": np.asarray(value).tolist(), "uncertainty": np.asarray(spread).tolist()}
        measurements[name] = {**numbers, "label": label, "axis": axis}

    report("gap", "Gap in disc radii", gaps)
    report("samples", "Sample size", sizes)
    report("first_fitted", "Smallest sample size in the fits", 2**FIRST_FITTED_EXPONENT)
    report("resamples", "Bootstrap resamples", RESAMPLES)
    report("nodes", "Quadrature nodes", QUADRATURE_NODES)
    report("exact", "View factor from the closed form", exact, "gap")
    report("quadrature_error", "Largest relative difference of quadrature and closed form", abs(mean / exact - 1).max())

    # Whole replicates are resampled, which keeps the correlation between sample sizes.
    weights = generator.multinomial(replicates, np.full(replicates, 1 / replicates), RESAMPLES) / replicates
    curves: dict[str, disc_figures.Curves] = {}
    z_scores: list[Array] = []
    for method, estimates in estimate(gaps, exponents, replicates, generator).items():
        words, deviations = METHODS[method], estimates / exact[:, None] - 1
        errors = np.sqrt((deviations**2).mean(axis=0))
        resampled = np.sqrt(np.tensordot(weights, deviations**2, axes=1))
        spread, orders = resampled.std(axis=0, ddof=1), fitted_order(errors, exponents)
        order_spread = fitted_order(resampled, exponents).std(axis=0, ddof=1)
        z_scores.append(deviations[..., -1].mean(axis=0) / deviations[..., -1].std(axis=0, ddof=1) * replicates**0.5)
        curves[method] = disc_figures.Curves(errors, spread, orders, order_spread)
        report(f"{method}_error", f"Relative error at the largest size, {words}", errors[:, -1], "gap", spread[:, -1])
        report(f"{method}_order", f"Fitted order, {words}", orders, "gap", order_spread)
        report(f"{method}_z", f"Deviation of the mean in standard errors, {words}", z_scores[-1], "gap")
    report("largest_z", "Largest deviation of a mean from the closed form, in standard errors", np.abs(z_scores).max())

    for name in variances:
        random, sobol = curves[f"{name}_random"], curves[f"{name}_sobol"]
        gain = random.error / sobol.error
        gain_spread = gain * np.hypot(random.error_spread / random.error, sobol.error_spread / sobol.error)
        report(f"{name}_gain", f"Random over Sobol error, {name} estimator", gain[:, -1], "gap", gain_spread[:, -1])
        ratio = random.error[:, -1] / predicted[name][:, -1]
        report(f"{name}_ratio", f"Measured over predicted random error, {name} estimator", ratio, "gap")

    Path("results.json").write_text(json.dumps({"measurements": measurements}))
    section, reference = disc_figures.section(), gaps[[OCTAVES]]
    disc_figures.integrands(section, next(ray_scores(section, reference)), next(area_scores(section, reference)))
    drawn = sobol_cells(FIRST_FITTED_EXPONENT)
    disc_figures.point_sets(generator.random(drawn.shape), scrambled(drawn, generator))
    disc_figures.convergence(sizes, curves, predicted, OCTAVES)
    disc_figures.gaps(gaps, curves, predicted)


if __name__ == "__main__":
    main()
