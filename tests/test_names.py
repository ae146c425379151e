"""A search for a class finds one concept."""

import re
from collections import defaultdict

from support import ROOT


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for path in sorted([*ROOT.glob("verifier/**/*.py"), *ROOT.glob("encodings/**/*.py")]):
        for name in re.findall(r"(?m)^ *class (\w+)[(:]", path.read_text(encoding="utf-8")):
            places[name].append(path.relative_to(ROOT).as_posix())
    # The public `Model` holds a file, and stands to its callers for the model in it.
    assert {name: files for name, files in places.items() if len(files) > 1} == {
        "Model": ["encodings/bnlogic/models/base.py", "verifier/api/model.py"]
    }
