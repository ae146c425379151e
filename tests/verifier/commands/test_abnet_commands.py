"""`verify abnet`, from the table to the proof, and the classifier for Python programs."""

import gzip
import json
import re
import shutil
from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import verifier
from bnlogic.models.terms import negate
from bnlogic.numbers.system import System
from support import CASES, SPECS, cli, cli_json
from verifier import InputError
from verifier.abnet import bounds, bridge, rounded
from verifier.abnet.model import Aggregate
from verifier.formats.abnet_model import read_model

ROWS = [
    [f"{a:.2f}", f"{b:.2f}", "yes" if a + b > 0 else "no"]
    for a, b in np.random.default_rng(0).normal(size=(40, 2))
]
HEADER = ["size", "höhe", "kept"]
QUICK = {"layers": 1, "width": 2, "epochs": 3}


def table(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def with_cell(row, column, cell):
    rows = [list(each) for each in [HEADER, *ROWS]]
    rows[row - 1][column - 1] = cell
    return table(rows)


CLEAN = table([HEADER, *ROWS])
COMMAS = [HEADER, *([cell.replace(".", ",") for cell in row] for row in ROWS)]


@pytest.fixture
def trained(write, tmp_path):
    def layers_from(content, name="t.csv", **options):
        verifier.abnet_train(write(name, content), tmp_path / "m.json", **QUICK | options)
        return json.loads((tmp_path / "m.json").read_text())["layers"]

    return layers_from


def model_file(write, layers, **fields):
    listed = [{"weights": x[:, :-1].tolist(), "bias": x[:, -1].tolist()} for x in layers]
    return write("m.json", json.dumps({"format": 1, "method": "abnet", "layers": listed} | fields))


def random_layers(seed, *widths):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(b, a + 1)) for a, b in pairwise([*widths, 1])]


@pytest.mark.parametrize(
    "content",
    [
        table(ROWS),
        table(COMMAS, ";", "\r\n").encode("utf-8-sig"),
        table(COMMAS, ";").encode("cp1252"),
        table(COMMAS, "\t", "\r\n").encode("utf-16"),
        table([[f'"{cell}"' for cell in row] for row in COMMAS]),
        "Measurements, spring;;\n;;\n" + table(COMMAS, ";") + ";;\n",
        "Measurements\n" + CLEAN,
        "sep=;\n" + table(COMMAS, ";"),
        table([HEADER, *ROWS], ", ", ",\r"),
        table([["", *HEADER], *([str(at), *row] for at, row in enumerate(ROWS))]),
        CLEAN.replace("yes", "+1").replace("no", "-1"),
        CLEAN.replace("yes", "TRUE").replace("no", "false"),
        CLEAN.replace("yes", "Yes", 3),
        gzip.compress(CLEAN.encode()),
        table([["400", "500", "class"], *ROWS]),
    ],
    ids=range(15),
)
def test_a_table_as_spreadsheets_save_it_gives_the_clean_result(content, trained):
    assert trained(content) == trained(CLEAN)


def test_columns_and_classes_are_chosen(trained):
    moved = table([[c, "remark", a, b] for a, b, c in [HEADER, *ROWS]]).replace("remark", "n", 1)
    assert trained(moved, label="kept", drop="n") == trained(moved, label=1, drop=[2])
    assert trained(moved, label="kept", drop="n") == trained(CLEAN)
    assert trained(CLEAN.replace("yes", "maybe", 5), positive="yes,maybe") == trained(CLEAN)
    assert trained(CLEAN, positive="no") != trained(CLEAN)


def test_no_row_is_lost_or_misread(trained, write, tmp_path):
    rows = [["0", "1", "0", "yes"], *([a, b, "1", label] for a, b, label in ROWS)]
    path = write("t.csv", table(rows))
    assert verifier.abnet_train(path, tmp_path / "m.json", test_share=0, **QUICK).n == 41
    for content in ("950\tno\n1,200\tyes\n" * 5, "950;no\n1.200;yes\n" * 5):
        with pytest.raises(InputError, match=r"row 2, column 1.*ambiguous"):
            trained(content)
    with pytest.raises(InputError, match=":6:1: a quote"):
        trained(with_cell(6, 3, '"no'))


def test_column_numbers_are_those_of_the_file(trained):
    numbered = table([["", *HEADER], *([str(at), *row] for at, row in enumerate(ROWS))])
    assert trained(numbered, drop="1", label="4") == trained(CLEAN)


def test_any_header_exports(trained, tmp_path):
    trained(table([['"weight\n(kg)"', '"size ""in"""', "kept"], *ROWS]))
    verifier.abnet_export(tmp_path / "m.json", tmp_path / "m.nn")
    assert verifier.info(tmp_path / "m.nn").inputs == ("weight (kg)", "size 'in'")


@pytest.mark.slow
def test_a_rule_that_rounding_has_changed_says_so(write):
    path = model_file(write, [np.array([[1.0, 0, 0], [0, 1, 0]]), np.array([[1.1, 1, 0]])])
    result = verifier.abnet_export(path, path.with_suffix(".bnl"), system="3,3,2")
    assert "rounding into (3,3,2) changes the rule on 1 of 4 patterns" in result.notes


def test_images(trained, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(20, 2, 2), dtype=np.uint8)
    np.savez(tmp_path / "i.npz", images=pixels, labels=np.arange(20) % 4)
    flat = (pixels.reshape(20, 4) / 255).tolist()
    text = table([*map(repr, row), str(at % 4)] for at, row in enumerate(flat))
    images = (tmp_path / "i.npz").read_bytes()
    assert trained(images, "i.npz", positive="2,3") == trained(text, positive="2,3")
    np.savez(tmp_path / "o.npz", images=np.array([{}, {}]), labels=[0, 1])
    with pytest.raises(InputError, match="plain arrays"):
        trained((tmp_path / "o.npz").read_bytes(), "o.npz")


@pytest.mark.parametrize(
    ("row", "column", "cell", "message"),
    [
        (5, 2, "", "missing"),
        (2, 1, "?", "missing"),
        (9, 1, "NaN", "missing"),
        (9, 3, "NA", "label is missing"),
        (7, 1, "large", "is text"),
        (7, 2, "inf", "is text"),
        (7, 2, "1e999", "past the limit"),
        (8, 3, "maybe", "third class"),
        (8, 1, '"1,234"', "ambiguous"),
    ],
)
def test_a_bad_cell_is_located(row, column, cell, message, trained, tmp_path):
    with pytest.raises(InputError, match=f"row {row}, column {column}.*{message}"):
        trained(with_cell(row, column, cell))
    assert not (tmp_path / "m.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--width 13",
        "--width 1000000",
        "--layers 0",
        "--layers 1000000000",
        "--epochs 0",
        "--test-share 1",
        "--rate nan",
        "--label nothing",
        "--positive maybe",
        "--report t.csv",
    ],
)
def test_bad_flags(flags, write, tmp_path):
    write("t.csv", CLEAN)
    done = cli("abnet", "train", "t.csv", "-o", "m.json", *flags.split(), cwd=tmp_path)
    assert (done.returncode, done.stderr[:6]) == (2, "error:")
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.slow
def test_the_figures_follow_from_the_model_file(tmp_path):
    path, data = tmp_path / "m.json", SPECS / "band.csv"
    flags = "--test-share", 0, "--epochs", 10, "--method", "pbgnet", "--width", "2,3"
    status, report = cli_json("abnet", "train", data, "-o", path, *flags)
    assert (status, report["n"], report["delta"], report["test_error"]) == (0, 2000, 0.025, None)
    model, predicted = read_model(str(path)).model, verifier.abnet_predict(path, data)
    kl = bounds.divergence("pbgnet", model.layers, model.prior)
    assert (report["kl"], report["train_loss"]) == pytest.approx((kl, predicted.loss))
    assert report["train_error"] == predicted.error_rate
    bound = bounds.seeger(predicted.loss, bounds.complexity(kl, 2000, 0.025))
    assert report["bound"] == pytest.approx(bound)
    assert report["bound"] == min(each["bound"] for each in report["candidates"])


@pytest.mark.parametrize(
    ("options", "certified"),
    [
        ({"beta": 0}, False),
        ({"standardise": True}, False),
        ({"standardise": True, "prior": "learnt"}, True),
    ],
)
def test_a_bound_says_when_it_is_no_certificate(options, certified, write, tmp_path):
    result = verifier.abnet_train(write("t.csv", CLEAN), tmp_path / "m.json", **QUICK | options)
    assert result.certified == certified
    assert any("uncertified" in note for note in result.notes) != certified


def test_prediction_finds_its_columns(trained, write, tmp_path):
    trained(CLEAN)
    full = verifier.abnet_predict(tmp_path / "m.json", tmp_path / "t.csv")
    for rows in ([[b, a] for a, b, _ in [HEADER, *ROWS]], [row[:2] for row in ROWS], ROWS[:1]):
        result = verifier.abnet_predict(tmp_path / "m.json", write("new.csv", table(rows)))
        assert result.outputs == pytest.approx(full.outputs[: len(result.outputs)])
        assert len(result.outputs) == min(len(rows), 40)
    with pytest.raises(InputError, match="`höhe` is missing"):
        verifier.abnet_predict(tmp_path / "m.json", write("new.csv", "size,depth\n1,2"))


@pytest.mark.slow
def test_the_layers_alone_are_a_model(write):
    layers = [np.array([[1, -2, 0.5], [0.5, 1, -1]]), np.array([[2, -1, 0.5]])]
    paths = model_file(write, layers), write("x.csv", "1,2")
    assert cli_json("abnet", "predict", *paths)[1]["outputs"] == pytest.approx([-0.469060168])
    assert cli_json("abnet", "predict", *paths, "--form", "mean")[1]["outputs"] == [-1]


@pytest.mark.parametrize(
    "fields",
    [
        {"format": 2},
        {"method": "other"},
        {"layers": []},
        {"layers": [{"weights": [[1, 2]], "bias": [0]}] * 2},
        {"layers": [{"weights": [[float("nan")]], "bias": [0]}] * 2},
        {"preprocessing": {"shift": [0, 0], "scale": [1, 0]}},
        {"beta": 3},
    ],
)
def test_bad_models(fields, write):
    path = model_file(write, random_layers(0, 2, 2))
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
    with pytest.raises(InputError, match="no model that can be read"):
        verifier.abnet_predict(path, write("x.csv", "1,2"))


def test_models_of_format_1_stay_valid(tmp_path):
    shutil.copy(CASES / "band.json", tmp_path)
    predicted = verifier.abnet_predict(tmp_path / "band.json", SPECS / "band.csv")
    assert predicted.loss == pytest.approx(0.060566042)
    assert verifier.ABNetClassifier.load(tmp_path / "band.json").certified_
    assert verifier.abnet_export(tmp_path / "band.json", tmp_path / "r.bnl").verdict == "proved"


@pytest.mark.slow
@pytest.mark.parametrize("system", [(2, 1, 2), (3, 2, 2), (2, 1, 3), (8, 3, 2), (24, 7, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_the_count_of_changed_rows_is_what_the_exported_network_gives(seed, system, write):
    layers, rng = random_layers(seed, 5, 3, 2), np.random.default_rng(seed)
    features = (rng.normal(size=(40, 5)) * 10.0 ** rng.integers(-2, 2, (40, 1))).round(3)
    path, data = model_file(write, layers), table(map(str, row) for row in features)
    out = path.with_suffix(".nn")
    result = verifier.abnet_export(path, out, system=system, data=write("x.csv", data))
    inputs = ({f"x{at}": Fraction(str(x)) for at, x in enumerate(row, 1)} for row in features)
    printed = [verifier.run(out, input=given).outputs[0].value[0] for given in inputs]
    network = bridge.sign_network(layers, "abcde", System(*system))
    assert rounded.predictions(network, 3, features).tolist() == printed
    mean = Aggregate("abnet", layers).outputs(features, "mean")
    assert (result.rows, result.changed) == (40, sum(mean != printed))


@pytest.mark.slow
def test_the_exported_network_takes_features_as_they_are(trained, tmp_path):
    rows = [[str(100 * float(a) + 500), b, label] for a, b, label in ROWS]
    trained(table([["y", "print", "c"], *rows]), standardise=True, epochs=40)
    assert verifier.abnet_export(tmp_path / "m.json", tmp_path / "m.nn").rows == 40
    model = read_model(str(tmp_path / "m.json")).model
    features = np.array([row[:2] for row in rows], float)
    scaled = (features - features.mean(axis=0)) / features.std(axis=0)
    runs = [verifier.run(tmp_path / "m.nn", input={"y": a, "print": b}) for a, b, _ in rows]
    printed = [run.outputs[0].value[0] for run in runs]
    assert printed == Aggregate("abnet", model.layers).outputs(scaled, "mean").tolist()
    assert set(printed) == {-1, 1}


@pytest.mark.slow
@pytest.mark.parametrize("widths", [(1,), (1, 1), (2, 1, 3), (3, 3), (4, 4, 4), (6, 5)])
@pytest.mark.parametrize("seed", range(2))
def test_the_rule_is_the_later_layers(seed, widths, write):
    layers = random_layers(seed, 2, *widths)
    path = model_file(write, layers)
    rule, network = path.with_suffix(".bnl"), path.with_suffix(".nn")
    assert verifier.abnet_export(path, rule, network=network).verdict == "proved"
    assert verifier.equiv(rule, network).verdict == "proved"
    for bits in product((0, 1), repeat=widths[0]):
        (wanted,) = Aggregate("abnet", layers[1:]).outputs(2.0 * np.array([bits]) - 1, "mean")
        given = {f"h{at}": bit for at, bit in enumerate(bits, 1)}
        assert verifier.run(rule, input=given).outputs[0].value == (wanted > 0,)


def test_a_wrong_rule_is_never_written(write, monkeypatch):
    path, program = model_file(write, random_layers(0, 2, 3)), bridge.rule_program
    monkeypatch.setattr(bridge, "rule_program", lambda later, rule: program(later, negate(rule)))
    with pytest.raises(verifier.ToolFault, match="the rule is wrong"):
        verifier.abnet_export(path, path.with_suffix(".bnl"))
    assert not path.with_suffix(".bnl").exists()


@pytest.mark.slow
def test_the_report_has_its_plots_and_names_stay_text(trained, tmp_path):
    trained(with_cell(1, 1, "<script>$_$"), layers=[1, 2], report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.count("<svg") == 3
    assert "<script>" not in page
    assert "&lt;script&gt;$_$" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_the_classifier_works_with_scikit_learn(tmp_path):
    features = np.random.default_rng(0).normal(size=(300, 3))
    labels = np.where(features[:, 0] > 0, "up", "down")
    classifier = verifier.ABNetClassifier(layers=1, epochs=20)
    assert clone(classifier).get_params() == classifier.get_params()
    pipeline = make_pipeline(FunctionTransformer(), classifier)
    search = GridSearchCV(pipeline, {"abnetclassifier__width": np.arange(1, 3)}, cv=2)
    assert search.fit(features, labels).best_score_ > 0.9
    classifier.fit(features, labels).save(tmp_path / "m.json")
    again = verifier.ABNetClassifier.load(tmp_path / "m.json")
    assert (again.predict(features) == classifier.predict(features)).all()
    assert again.bound_ == classifier.bound_ > classifier.train_loss_
    assert again.predict_proba(features).sum(axis=1) == pytest.approx(1)
    for bad in ((features, features[:, 0]), (features * np.nan, labels), (features, labels[1:])):
        with pytest.raises(ValueError, match=r"classes|missing|one label"):
            classifier.fit(*bad)
