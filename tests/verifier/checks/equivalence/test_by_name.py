import pytest

import verifier


def copier(inputs, copied, system=True):
    """Holds its inputs, and prints a copy of six of them."""
    lines = ["system 1 1 2"] * system + [f"{name} :- {name}" for name in inputs]
    lines += [f"o{at} :- {name}\no{at}^0 = 0\nprint o{at}" for at, name in enumerate(copied)]
    return "\n".join(lines)


def bits(prefix):
    return [f"{prefix}{at}" for at in range(6)]


X, Y, A = bits("x"), bits("y"), bits("a_")
SWAPPED = [A[1], A[0], *A[2:]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("left", "right", "verdict"),
    [
        (copier(X + Y, X), copier(Y + X, Y), "refuted"),
        (copier(X + Y, X), copier(Y + X, X), "proved"),
        (copier(sorted(X + Y, key=lambda x: x[1]), X, False), copier(Y + X, X), "proved"),
        (copier(A, A), copier(SWAPPED, SWAPPED, False), "refuted"),
        (copier(A + bits("b_"), A), copier(bits("b_q") + bits("a_q"), bits("a_q")), "proved"),
    ],
)
def test_the_bits_of_numbers_are_paired_by_name(write, left, right, verdict):
    files = write("a.bnl", left), write("b.bnl", right)
    assert verifier.equiv(*files, by_name=True).verdict == verdict
    assert verifier.equiv(*reversed(files), by_name=True).verdict == verdict


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (copier(A, A), copier(SWAPPED, SWAPPED), "not in the same places"),
        (copier(X, X), copier(Y, Y), "have no names"),
        ("a :- a\nb :- b\nprint a, a, b", "a :- a\nb :- b\nprint a, b, b", "more often"),
    ],
)
def test_names_that_do_not_match_are_refused(write, left, right, message):
    with pytest.raises(verifier.InputError, match=message):
        verifier.equiv(write("a.bnl", left), write("b.bnl", right), by_name=True)


def test_a_note_points_to_the_flag(write):
    result = verifier.equiv(write("a.bnl", copier(X + Y, X)), write("b.bnl", copier(Y + X, X)))
    assert any("--by-name" in note for note in result.notes)


def test_a_number_that_is_printed_twice_keeps_its_name(write, tmp_path):
    network = write("d.nn", "system 1 1 2\na :- a\nprint a, a")
    verifier.translate(network, tmp_path / "d.bnl")
    assert verifier.equiv(network, tmp_path / "d.bnl", by_name=True).verdict == "proved"
