"""The process of one job. Its arguments are the file with the call and the file for the answer."""

import _thread
import json
import os
import signal
import sys
import threading
from pathlib import Path

import verifier
from verifier.cli.outcome import attempt, prepare_process
from verifier.reports import json as json_report
from verifier.reports import terminal


def main(order: Path, answer: Path) -> None:
    prepare_process()
    # A job in a shell's background starts with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    function, arguments, wants_html = json.loads(order.read_text())
    wants_html = wants_html and "report" in arguments and function != "abnet_export"
    if wants_html:
        arguments["report"] = arguments["report"] or str(answer.with_name("report.html"))
    result, status = attempt(lambda: getattr(verifier, function)(**arguments))
    ending = {
        "status": status,
        "text": terminal.render(result),
        "result": json_report.fields(result),
    }
    if wants_html and not isinstance(result, Exception):
        from verifier.reports.html import section_in

        ending["html"] = section_in(Path(arguments["report"]).read_text(encoding="utf-8"))
    answer.write_text(json.dumps(ending))


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
