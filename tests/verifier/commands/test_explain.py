"""`verify explain` as users call it, and what an ABNet model says about its data."""

import re
from fractions import Fraction

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from sklearn.datasets import load_breast_cancer

import verifier
from support import CASES, SPECS, cli, cli_json, conjunction, counter, held
from verifier.checks.reasons.problem import Flipped
from verifier.checks.reasons.runs import RunOracle

IRIS, FLOWER = SPECS / "iris.nn", "6.5,3,4.5,1.5"


def test_the_sentence_and_the_json():
    done = cli("explain", "toggle.bnet", "--input", "1100", "--ends-in", "GFP", "--contrast")
    assert done.stdout.startswith("PROVED  toggle.bnet ends in GFP because IPTG = 1\n")
    assert "contrast with IPTG = 0" in done.stdout
    status, report = cli_json("explain", "and.bnl", "--input", "10")
    assert (status, report["reason"], report["minimal"]) == (0, {"b": "0"}, True)
    assert report["witnesses"] == {"b": {"a": "1", "b": "1"}}


def test_a_witness_runs_as_it_is_reported():
    result = verifier.explain(IRIS, FLOWER, radius=1, range=(0.1, 8))
    assert (result.decision, result.minimal) == ("answers versicolor", True)
    assert 0 < len(result.reason) < 4
    for name, witness in result.witnesses.items():
        run = verifier.run(IRIS, witness)
        scores = run.outputs[0].value
        assert result.instead[name] == f"answers {run.printed[scores.index(max(scores))]}"
        assert result.instead[name] != result.decision
        assert all(abs(witness[x] - y) <= 1 and witness[x] > 0.1 for x, y in result.input.items())


def test_the_terminal_has_the_values_as_they_were_typed():
    result = verifier.explain(IRIS, "6.4,3.2,4.6,1.3", radius=2)
    assert result.reason["petal_length"] == Fraction("4.59375")
    assert "petal_length = 4.6 " in str(result).partition("\n")[0] + " "


def test_the_smallest_reason_is_not_the_first_that_deletion_finds(write):
    path = write(
        "m.bnl", held(5) + "y :- x0 | x1 & x2 & x3 & x4\ny^0 = 0\nprint y\nattention rounds 1"
    )
    assert len(verifier.explain(path, "11111").reason) == 4
    result = verifier.explain(path, "11111", smallest=True)
    assert (result.reason, result.smallest, list(result.witnesses)) == ({"x0": 1}, True, ["x0"])


def test_an_input_that_silences_the_program_is_a_witness(write):
    path = write("m.bnl", held(2) + counter(3) + "print c0\nattention when x1 & c2")
    result = verifier.explain(path, "01")
    assert (result.reason, result.instead) == ({"x1": 1}, {"x1": "prints nothing"})


def test_one_input_in_2_to_the_40_that_acts_late(write):
    text = (
        held(41) + counter(6) + f"z :- z | {conjunction(40, 'x')} & {conjunction(6, 'c')}\nz^0 = 0"
    )
    result = verifier.explain(write("m.bnl", text), "1" * 17 + "0" + "1" * 23, ends_in="!z")
    assert (result.reason, result.minimal) == ({"x17": 0}, True)


def test_a_one_hot_number_is_kept_or_freed_as_a_whole(tmp_path):
    verifier.arith("mul", system="2,1,2", emit=tmp_path / "mul.bnl", prove=False)
    result = verifier.explain(tmp_path / "mul.bnl", "1.5,0")
    assert (result.reason, result.input) == ({"b": 0}, {"a": Fraction(3, 2), "b": 0})


@pytest.mark.slow
def test_a_question_that_is_too_hard_leaves_a_sufficient_reason(write):
    """With x0 the counter would fill after 2^70 rounds. Nothing reads x1."""
    text = held(2) + counter(70) + f"z :- z | x0 & {conjunction(70, 'c')}\nz^0 = 0\nprint z\n"
    path = write("m.bnl", text + "attention when !x0 | z")
    status, report = cli_json("explain", path, "--input", "00", "--timeout", 3)
    assert (status, report["verdict"], report["minimal"]) == (0, "proved", False)
    assert "x0" in report["doubtful"]
    assert report["reason"].keys() == set(report["doubtful"])


def test_a_witness_that_does_not_replay_is_a_fault(monkeypatch):
    monkeypatch.setattr(RunOracle, "quickly", lambda self, free: Flipped(((0,), (0,))))
    with pytest.raises(verifier.ToolFault, match="does not replay"):
        verifier.explain(SPECS / "and.bnl", "10")


@pytest.mark.parametrize(
    ("file", "given", "options", "message"),
    [
        ("iris.nn", FLOWER, {"radius": -1}, "cannot be negative"),
        ("iris.nn", FLOWER, {"range": "1"}, "--range is LO,HI"),
        ("iris.nn", FLOWER, {"range": "0,5"}, "`sepal_length` = 6.5 is outside --range"),
        ("iris.nn", FLOWER, {"assume": "petal_width > 2"}, "--assume is false of the input"),
        ("iris.nn", FLOWER, {"claim": "setosa > 99"}, r"give --claim '!\(setosa > 99\)'"),
        ("iris.nn", FLOWER, {"claim": "true", "ends_in": "true"}, "not both"),
        ("iris.nn", "", {"row": 1}, "abnet train"),
        ("iris.nn", "1,2", {}, "2 values given"),
        ("decay.nn", "1", {}, "--claim 's > 0'"),
        ("decay.nn", "inf", {"claim": "s == 0"}, "finite"),
        ("and.bnl", "11", {"radius": 1}, "are for networks"),
        ("toggle.bnet", "0000", {"ends_in": "GFP"}, "in only some states"),
        ("arbiter.aag", "", {}, "AIGER"),
    ],
)
def test_bad_input(file, given, options, message):
    with pytest.raises(verifier.InputError, match=message):
        verifier.explain(SPECS / file, given, **options)


def test_the_page_draws_the_reason_over_the_image(tmp_path):
    """The class is 1 if the pixel in row 1, column 3 is brighter than 0.5."""
    weights, real = np.zeros((8, 2), np.float32), onnx.TensorProto.FLOAT
    weights[7, 1] = 1
    graph = helper.make_graph(
        [
            helper.make_node("Flatten", ["x"], ["flat"]),
            helper.make_node("Gemm", ["flat", "w", "b"], ["y"]),
        ],
        "image",
        [helper.make_tensor_value_info("x", real, [1, 1, 2, 4])],
        [helper.make_tensor_value_info("y", real, [1, 2])],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(np.float32([0.5, 0]), "b")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), tmp_path / "m.onnx"
    )
    image, page = np.float32([[0, 0, 1, 0], [0, 0, 0, 1]]), tmp_path / "r.html"
    result = verifier.explain(tmp_path / "m.onnx", image, range="0,1", contrast=True, report=page)
    assert result.reason == {"X_7": 1}
    marks = re.findall(r'<rect class="(\w+)" x="(\d+).2" y="(\d+).2"', page.read_text())
    assert marks == [("needed", "3", "1"), ("changed", "3", "1")]
    assert page.read_text().count('viewBox="0 0 4 2"') == 3


@pytest.fixture(scope="module")
def cancer(tmp_path_factory):
    data, path = load_breast_cancer(), tmp_path_factory.mktemp("cancer") / "cancer.csv"
    rows = (
        [*map(str, x), data.target_names[y]] for x, y in zip(data.data, data.target, strict=True)
    )
    path.write_text("\n".join(map(",".join, [[*data.feature_names, "kind"], *rows])))
    return data, path


def test_the_defaults_learn_features_of_any_size_with_a_certified_bound(cancer, tmp_path):
    result = verifier.abnet_train(cancer[1], tmp_path / "m.json")
    assert result.certified
    assert result.test_loss < result.bound < 0.2 < result.majority_error
    plain = verifier.abnet_train(cancer[1], tmp_path / "m.json", prior="initial")
    assert plain.test_error >= plain.majority_error
    assert "try --prior learnt --standardise" in plain.notes[-1]


@pytest.mark.slow
def test_the_rule_with_its_thresholds_classifies_the_table(cancer, tmp_path):
    (data, table), model = cancer, tmp_path / "m.json"
    verifier.abnet_train(table, model)
    result = verifier.abnet_export(model, tmp_path / "rule.bnl")
    columns, bits = dict(zip(data.feature_names, data.data.T, strict=True)), {}
    for name, test in result.thresholds.items():
        assert f"# {name} is true if {test}\n" in (tmp_path / "rule.bnl").read_text()
        bits[name] = eval(re.sub('"[^"]*"', r"columns[\g<0>]", test), {"columns": columns})
    ours = eval(result.rule.removeprefix("y :- ").replace("!", "~"), bits)
    assert list(ours) == [x > 0 for x in verifier.abnet_predict(model, table, form="mean").outputs]
    assert result.classes == ("benign", "malignant")


def test_a_model_and_a_row(tmp_path):
    model, table = tmp_path / "band.json", SPECS / "band.csv"
    verifier.abnet_train(table, model, positive="inside", layers=2, width=2)
    *cells, label = table.read_text().splitlines()[3].split(",")
    result = verifier.explain(model, row=3, contrast=True)
    assert (result.decision, result.minimal, result.within_columns) == (
        f"answers {label}",
        True,
        True,
    )
    assert result.contrast.instead == f"answers {({'inside', 'outside'} - {label}).pop()}"
    assert verifier.explain(model, cells, radius=0).input == result.input
    with pytest.raises(verifier.InputError, match="--row is from 1 to 2,000"):
        verifier.explain(model, row=0, data=table)


def test_a_claim_on_probabilities_is_not_taken_for_one_on_logits(tmp_path):
    model, claim = CASES / "exports" / "mlp_softmax.onnx", "Y_0 > 0.5 | Y_0 <= 0.5"
    with pytest.raises(verifier.InputError, match="--logits"):
        verifier.explain(model, FLOWER, claim=claim, radius=1)
    with pytest.raises(verifier.InputError, match="--logits"):
        verifier.simplify(model, tmp_path / "r.bnl", claim=claim)
    assert verifier.explain(model, FLOWER, claim="Y_0 < 999", radius=1, logits=True).reason == {}
