"""Labels and names in any normal form, and the memory that a table takes."""

import gzip
import json
import tracemalloc
import unicodedata

import pytest

import verifier
from support import CASES
from verifier import InputError
from verifier.formats.tables.examples import read_sheet, training_examples

ACCENTS = (CASES / "accents.csv").read_text(encoding="utf-8")
FORMS = ["NFC", "NFD"]


def test_one_label_in_two_normal_forms_is_one_class():
    sheet = read_sheet(str(CASES / "accents.csv"), [])
    _, signs, columns = training_examples(sheet, None, None, None, [])
    assert (columns.positive, columns.negative) == (["tabamié"], ["healthy"])
    assert (signs < 0).sum() == ACCENTS.count("healthy")


@pytest.mark.parametrize("typed", FORMS)
@pytest.mark.parametrize("saved", FORMS)
def test_flags_name_columns_and_labels_in_any_normal_form(saved, typed, write):
    text = "größe,é,a\ntrès\xa0bon,1,2\nTRÈS BON,3,4\nmal,5,6\n"
    sheet = read_sheet(str(write("t.csv", unicodedata.normalize(saved, text))), [])
    flags = (unicodedata.normalize(typed, x) for x in ("größe", "très bon", "é"))
    numbers, signs, _ = training_examples(sheet, *flags, [])
    assert (numbers.tolist(), signs.tolist()) == ([[2], [4], [6]], [1, 1, -1])


def test_a_model_stored_with_decomposed_text_knows_its_columns_and_labels(write):
    columns = {"names": ["e\u0301", "y"], "features": [0], "label": 1, "named": True}
    columns |= {"positive": ["e\u0301"], "negative": ["n"]}
    layers = [{"weights": [[9.0]], "bias": [0.0]}] * 2
    content = {"format": 1, "method": "abnet", "layers": layers}
    path = write("m.json", json.dumps(content | {"preprocessing": {"columns": columns}}))
    assert (
        verifier.abnet_predict(path, write("t.csv", "y,é\né,1\nn,-1\nn,1\nn,-1\n")).error_rate
        == 0.25
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gzip.compress(b"1,0\n" * 2**18) * 100, "200 times its size"),
        (lambda: b"1,0\r" * 5_000_001, "5,000,000 lines"),
        (lambda: b"1," * 1_000_000 + b"1", "1,000,000 columns"),
    ],
)
def test_a_table_past_a_limit_is_refused_before_it_is_parsed(make, message, write):
    with pytest.raises(InputError, match=message):
        read_sheet(str(write("t.csv", make())), [])


@pytest.mark.slow
def test_a_short_row_takes_little_memory(write):
    path, rows = str(write("t.csv", "10,20,yes\n30,40,no\n" * 10_000)), 20_000
    tracemalloc.start()
    numbers, *_ = training_examples(read_sheet(path, []), None, None, None, [])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert numbers.sum() == 50 * rows
    assert peak < 250 * rows
