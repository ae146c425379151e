"""Only an outside checker's plain yes or no is a verdict."""

import sys

import pytest

import verifier
from support import CASES


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script")
@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("echo 's TIMEOUT'", "unknown"),
        ("echo 'c MEMOUT: reallocation of proof list failed'", "unknown"),
        ("echo 'std::bad_alloc' >&2; kill -TERM $$", "unknown"),
        ("exit 1", "unknown"),
        ("echo 's VERIFIED'; kill -9 $$", "unknown"),
        ("echo 's VERIFIED'; echo 's NOT VERIFIED'", "unknown"),
        ("echo 's NOT VERIFIED'; exit 1", "refuted"),
        (r"printf 'c \377\n\rs VERIFIED\n'; exit 1", "proved"),
    ],
)
def test_a_checker_that_gives_up_rejects_nothing(script, verdict, write):
    (checker := write("stand-in", f"#!/bin/sh\n{script}\n")).chmod(0o755)
    result = verifier.recheck(CASES / "certificates" / "adder.cert", checker=checker)
    assert result.verdict == verdict
    assert verdict != "unknown" or "the checker stand-in" in result.method
