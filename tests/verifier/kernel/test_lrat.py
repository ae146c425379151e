"""The LRAT checker accepts CaDiCaL's proofs, and no proof of a satisfiable formula."""

import itertools
import json
import random

import dratify
import pytest

import verifier
from bnlogic.aig import words
from bnlogic.aig.aig import Aig
from support import CASES, cli_json
from verifier.errors import Rejected
from verifier.kernel import lrat
from verifier.kernel.kind import Obligation
from verifier.kernel.solving import discharge

STORED = CASES / "certificates"
FORMULA = [[1, 2], [-1, 2], [1, -2], [-1, -2]]
PROOF = "5 2 0 1 2 0\n5 d 1 2 0\n6 0 5 3 4 0\n"


def fault(formula, proof, of=1):
    try:
        for share in range(of):
            lrat.check(formula, proof.encode().splitlines(), share, of)
    except Rejected as error:
        return str(error)
    return None


def clauses_in(path):
    return [list(map(int, line.split()[:-1])) for line in path.read_text().splitlines()[1:]]


def commutes(width):
    aig = Aig()
    a, b = aig.leaves(width), aig.leaves(width)
    same = words.equal(aig, words.multiply(aig, a, b), words.multiply(aig, b, a))
    return Obligation("a product commutes", aig, same ^ 1)


@pytest.mark.parametrize("of", [1, 2, 3])
@pytest.mark.parametrize(
    "proof, reason",
    [
        (PROOF.replace("0 1 2 0", "0 1 0"), "line 1 of the proof: the hints end without"),
        (PROOF.replace("5 3 4", "3 5 4"), "line 3 of the proof: a hint has two literals"),
        (PROOF.replace("d 1 2", "d 1 3"), "line 3 of the proof: there is no clause 3"),
        (PROOF.replace("5 3 4", "6"), "there is no clause 6"),
        (PROOF.replace("0 1 2 0", "0 -1 2 0"), "there is no clause -1"),
        (PROOF.replace("5 2 0", "5 -0 0"), "0 is no literal"),
        (PROOF.replace("5 2 0", "5 two 0"), "line 1"),
        (PROOF[:-3], "does not end in 0"),
        (PROOF.rpartition("6")[0], "does not add the empty clause"),
        ("", "does not add the empty clause"),
        ("5 0 0", "the hints end without"),
        ("5 0", "line 1"),
        ("\n", "line 1"),
    ],
)
def test_a_damaged_proof_is_rejected(proof, reason, of):
    assert fault(FORMULA, PROOF, of) is None
    assert reason in fault(FORMULA, proof, of)


def test_a_real_proof_holds_of_its_own_formula_and_with_all_its_hints(tmp_path):
    for width in (3, 4):
        discharge(commutes(width), None, str(tmp_path / str(width)))
    formula, proof = clauses_in(tmp_path / "3.cnf"), (tmp_path / "3.lrat").read_text()
    assert fault(formula, proof) is None
    assert fault(clauses_in(tmp_path / "4.cnf"), proof)
    assert fault([*formula[:-1], [-formula[-1][0]]], proof)
    lines = proof.splitlines()
    for at in [at for at, line in enumerate(lines) if " d " not in line][::7]:
        shorter = " ".join([*lines[at].split()[:-2], "0"])
        assert f"line {at + 1} " in fault(formula, "\n".join([*lines[:at], shorter]), of=1)


def test_no_proof_of_a_satisfiable_formula_is_accepted():
    """The proofs are grown line by line, from random lines that the checker lets pass."""
    rng, literals, refuted = random.Random(0), [1, -1, 2, -2, 3, -3], 0
    for _ in range(60):
        formula = [rng.choices(literals, k=rng.randint(1, 3)) for _ in range(rng.randint(3, 8))]
        models = itertools.product([1, -1], [2, -2], [3, -3])
        satisfiable = any(all(set(clause) & set(x) for clause in formula) for x in models)
        proof, count = "", len(formula)
        for _ in range(100):
            hints = [rng.randint(1, count) for _ in range(rng.randint(0, 4))]
            clause, number = rng.choices(literals, k=rng.randint(0, 2)), rng.randint(1, count + 1)
            line = " ".join(map(str, [number, *clause, 0, *hints, 0])) + "\n"
            if (reason := fault(formula, proof + line)) is None:
                assert not satisfiable
                refuted += 1
                break
            if "empty clause" in reason:
                proof, count = proof + line, max(count, number)
    assert refuted > 5


def test_a_fault_in_any_share_of_a_long_proof_is_found(limit_effort, monkeypatch):
    limit_effort({"certificates.proof_bytes_for_one_core": 0})
    discharge(commutes(3), None)

    def check(formula, proof, share, of):
        if share == of - 1:
            raise Rejected("planted")

    monkeypatch.setattr(lrat, "check", check)
    with pytest.raises(Rejected, match="planted"):
        discharge(commutes(3), None)


@pytest.mark.slow
def test_proofs_are_written_for_other_checkers(tmp_path):
    folder = tmp_path / "proofs"
    folder.mkdir()
    for name in ("mine.cnf", "obligation-9-1.cnf"):
        (folder / name).write_text("old")
    status, report = cli_json("recheck", STORED / "stalling.cert", "--proofs", folder)
    assert (status, report["proofs"], (folder / "mine.cnf").read_text()) == (0, str(folder), "old")
    index = [line.split("\t") for line in (folder / "obligations.txt").read_text().splitlines()]
    assert [statement for _, statement in index] == [report["claim"], *report["obligations"]]
    assert len(list(folder.iterdir())) == 2 + 2 * len(index[1:])
    for name, _ in index[1:]:
        formula, proof = folder / f"{name}.cnf", (folder / f"{name}.lrat").read_text()
        assert fault(clauses_in(formula), proof) is None
        # Without its numbers and hints it is a DRAT proof, on which dratify gives a second opinion.
        added = [x.split()[1:] for x in proof.splitlines() if " d " not in x]
        drat = "".join(" ".join(x[: x.index("0") + 1]) + "\n" for x in added)
        assert dratify.check_proof(dratify.parse_dimacs(formula.read_text()), drat).ok


def test_a_rejected_certificate_leaves_no_proofs(write, tmp_path):
    content = json.loads((STORED / "halting.cert").read_text())
    content["claim"]["time"] = 0
    path = write("c", json.dumps(content))
    result = verifier.recheck(path, proofs=tmp_path / "proofs")
    assert (result.verdict, result.proofs, list(tmp_path.iterdir())) == ("refuted", None, [path])
    with pytest.raises(verifier.InputError, match="it is no folder"):
        verifier.recheck(path, proofs=path)
