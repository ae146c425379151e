"""The expected output, its gradient and the bound, against known values and against sampling."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from verifier.abnet import aggregation, bounds
from verifier.abnet.model import Aggregate, linear_loss
from verifier.abnet.training import Recipe, gradients, train

FIRST = [[1, -2, 0.5], [0.5, 1, -1]]
A = [np.array(layer, float) for layer in (FIRST, [[2, -1, 0.5]])]
B = [np.array(layer, float) for layer in (FIRST, [[3, 1, 0], [2, -1, 0.5]], [[2, 2, -2]])]
AT_A, AT_B = np.array([[1.0, 2]]), np.array([[2, 0.5]])
SEEDS = range(6)
DRAWS = 40_000


def near(value):
    return pytest.approx(value, abs=1e-6)


def random_layers(rng, scale=1.5):
    widths = [rng.integers(1, 4), *rng.integers(1, 4, rng.integers(1, 4)), 1]
    return [rng.normal(0, scale, (b, a + 1)) for a, b in pairwise(widths)]


def random_rows(rng, layers, count):
    return rng.normal(0, 1, (count, layers[0].shape[1] - 1))


@pytest.mark.parametrize(
    ("layers", "x", "method", "beta", "output"),
    [
        (A, AT_A, "abnet", 1, -0.469060168),
        (A, AT_A, "pbgnet", 1, -0.469060168),
        (A, AT_A, "abnet", 0, -0.557453344),
        (B, AT_B, "abnet", 1, 0.124136449),
        (B, AT_B, "pbgnet", 1, -0.008378794),
        (B, AT_B, "abnet", 0, 0.264262195),
        (B, AT_B, "pbgnet", 0, 0.082875661),
    ],
)
@pytest.mark.parametrize("form", ["compact", "layered"])
def test_known_outputs(layers, x, method, beta, output, form):
    assert Aggregate(method, layers, beta).outputs(x, form)[0] == near(output)


def test_known_parts():
    a, b = Aggregate("abnet", A), Aggregate("abnet", B)
    assert a.first_layer(AT_A)[0] == near([0.228620, 0.617663, 0.041526, 0.112191])
    assert b.first_layer(AT_B)[0] == near([0.106032, 0.150313, 0.307598, 0.436057])
    assert b.pattern_values == near([-0.896093, -0.938682, 0.536000, 0.448049])
    assert (a.outputs(AT_A, "mean"), b.outputs(AT_B, "mean")) == (-1, 1)
    for layers, expected in ((A, [6.375, 6.375]), (B, [17.375, 21.125])):
        zero = [0 * layer for layer in layers]
        assert [bounds.divergence(x, layers, zero) for x in ("abnet", "pbgnet")] == expected


def test_known_bound():
    slack = bounds.complexity(50, 1000, 0.05)
    assert bounds.seeger(0.1, slack) == near(0.230040655)
    assert bounds.catoni(0.1, slack, 1)[0] == near(0.230047806)


@pytest.mark.parametrize("loss", [0.001, 0.1, 0.5])
@pytest.mark.parametrize("slack", [0.001, 0.05, 0.6])
def test_the_bound_is_the_least_objective(loss, slack):
    least = minimize_scalar(lambda t: bounds.catoni(loss, slack, math.exp(t))[0], bounds=(-6, 4))
    assert bounds.seeger(loss, slack) == near(least.fun)


def test_the_bound_at_its_edges():
    assert bounds.seeger(0, 0.1) == near(1 - math.exp(-0.1))
    assert bounds.seeger(1, 0.1) == bounds.seeger(0.2, 1e6) == 1


def test_the_sign_of_zero_is_minus():
    layers = [np.array([[1.0, 0]]), np.array([[1.0, 0]])]
    assert Aggregate("abnet", layers).outputs(np.zeros((1, 1)), "mean") == -1


@pytest.mark.parametrize("scale", [1.5, 1e3, 1e40])
@pytest.mark.parametrize("seed", SEEDS)
def test_layered_and_compact_agree(seed, scale):
    rng = np.random.default_rng(seed)
    model = Aggregate("abnet", random_layers(rng, scale))
    rows = random_rows(rng, model.layers, 20)
    assert np.abs(model.outputs(rows) - model.outputs(rows, "layered")).max() < 1e-12


def drawn_neuron(rng, mean, inputs):
    weights = mean + rng.normal(size=(DRAWS, len(mean)))
    return np.where((weights[:, :-1] * inputs).sum(axis=1) + weights[:, -1] > 0, 1.0, -1.0)


def drawn_networks(rng, layers, x):
    for layer in layers:
        x = np.column_stack([drawn_neuron(rng, mean, x) for mean in layer])
    return x


def drawn_trees(rng, layers, x):
    """Each neuron gets a fresh copy of all that feeds it."""
    if not layers:
        return x
    neurons = [drawn_neuron(rng, mean, drawn_trees(rng, layers[:-1], x)) for mean in layers[-1]]
    return np.column_stack(neurons)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "draw"), [("abnet", drawn_networks), ("pbgnet", drawn_trees)])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_output_is_the_mean_of_drawn_networks(seed, method, draw):
    rng = np.random.default_rng(seed)
    layers = B if seed == 0 else random_layers(rng)
    x = AT_B if seed == 0 else random_rows(rng, layers, 1)
    (exact,) = Aggregate(method, layers).outputs(x)
    assert abs(draw(rng, layers, x).mean() - exact) <= 4 * math.sqrt((1 - exact**2) / DRAWS)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["abnet", "pbgnet"])
@pytest.mark.parametrize("on_bound", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_gradients_against_finite_differences(seed, on_bound, method):
    rng, recipe = np.random.default_rng(seed), Recipe(method=method)
    layers, log_c = random_layers(rng), rng.normal(size=1)
    prior = [layer + rng.normal(size=layer.shape) for layer in layers]
    batch = aggregation.normalised(random_rows(rng, layers, 7), 1), rng.choice([-1.0, 1.0], 7)

    def objective():
        return gradients(recipe, layers, prior, log_c[0] if on_bound else None, *batch, 300)

    for array, slopes in zip([*layers, log_c], objective()[1], strict=True):
        for at in np.ndindex(array.shape):
            values, middle = [], array[at]
            for array[at] in (middle + 1e-5, middle - 1e-5, middle):
                values.append(objective()[0])
            assert slopes[at] == pytest.approx((values[0] - values[1]) / 2e-5, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("prior", ["initial", "learnt"])
@pytest.mark.parametrize("objective", ["bound", "loss"])
@pytest.mark.parametrize("method", ["abnet", "pbgnet"])
@pytest.mark.parametrize("noise", [0.05, 0.5])
def test_the_bound_is_not_below_the_true_loss(noise, method, objective, prior):
    """The distribution is over 4,096 points, so its loss is exact. At noise 0.5 it is 1/2."""
    rng, points = np.random.default_rng(1), aggregation.patterns(12)
    clean = np.sign(points[:, :3].sum(axis=1))
    sample = rng.integers(len(points), size=400)
    signs = clean[sample] * np.where(rng.random(400) < noise, -1, 1)
    recipe = Recipe(method=method, layers=2, objective=objective, prior=prior, epochs=30)
    trained = train(points[sample], signs, np.arange(400), recipe)
    true_loss = linear_loss(trained.model.outputs(points), clean * (1 - 2 * noise))
    assert true_loss <= trained.bound
    assert noise == 0.5 or objective == "loss" or trained.bound < 0.5
    assert trained.n == 400 * (0.5 if prior == "learnt" else 1) * (
        0.8 if objective == "loss" else 1
    )


@pytest.mark.parametrize("prior", ["initial", "learnt"])
def test_the_prior_and_its_scaling_never_see_a_certified_row(prior):
    rng = np.random.default_rng(0)
    features, signs = rng.normal(size=(12, 3)), np.array([1.0, -1.0] * 6)
    recipe = Recipe(layers=1, prior=prior, standardise=prior == "learnt", epochs=2)

    def given(features, signs):
        trained = train(features, signs, np.arange(12), recipe)
        scaling = vars(trained.model.scaling).values() if trained.model.scaling else []
        return [array.tolist() for array in (*trained.model.prior, *scaling)], trained.n

    before, n = given(features, signs)
    changes = (np.where(np.arange(12) == row, -2.0, 1.0) for row in range(12))
    unseen = [given(features * x[:, None], signs * np.sign(x))[0] == before for x in changes]
    assert sum(unseen) == n
