"""A job's files travel by content, to a machine that does not have them and back."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from verifier.errors import InputError, Rejected
from verifier.formats.files import check_outputs, read_bytes, read_unpacked, write_all
from verifier.formats.models import is_onnx
from verifier.runtime.hosting import delegate
from verifier.runtime.limits import Limits
from verifier.runtime.supervisor import Order
from verifier.suite.jobs import Ending, Job, run_job


@dataclass(frozen=True)
class Parcel:
    job: Job
    # The content of each file that the job reads, by its path as the job would open it.
    files: dict[str, bytes]


def packed(job: Job) -> Parcel:
    """Bundle the job with the files that it reads. A file that does not exist is left out, so that
    the job itself says what is missing.
    """
    if job.arguments.get("proofs") is not None:
        raise InputError("--proofs writes a folder, which a cluster does not send back")
    names = [job.arguments[name] for name in job.inputs]
    check_outputs(list(_outputs(job).values()), [os.path.join(job.folder, x) for x in names])
    referred = []
    if job.function == "recheck" or any(map(is_onnx, names)):
        # A file may crash its reader, and then the job will say so.
        order = Order(partial(_referred_to, job), list[str](), Limits(job.seconds, None))
        referred = [
            x for x in delegate(order).result if os.path.isfile(os.path.join(job.folder, x))
        ]
    places = {name: os.path.join(job.folder, name) for name in names + referred}
    return Parcel(job, {name: read_bytes(x) for name, x in places.items() if os.path.exists(x)})


def _referred_to(job: Job, _: object) -> list[str]:
    """The files that the inputs name: an ONNX model's external data, and the files that a
    certificate is about.
    """
    found: list[str] = []
    for name in (job.arguments[x] for x in job.inputs):
        path = os.path.join(job.folder, name)
        with suppress(InputError, Rejected):
            if job.function == "recheck":
                from verifier.formats.certificate import read_certificate

                found += (
                    x.name
                    for x in read_certificate(name, read_bytes(path)).files
                    if not os.path.isabs(x.name)
                )
            elif is_onnx(name) and find_spec("onnx"):
                found += (os.path.join(os.path.dirname(name), x) for x in _external_data(path))
    return found


def _external_data(path: str) -> Iterator[str]:
    """Yield the files that hold a model's tensors. ONNX allows them only in the model's own folder
    or below, and not by way of a link.
    """
    import onnx
    from google.protobuf.message import DecodeError, Message

    pending: list[Any] = []
    with suppress(DecodeError):
        pending.append(onnx.load_model_from_string(read_unpacked(path)))
    folder = os.path.realpath(os.path.dirname(path))
    while pending:
        message = pending.pop()
        if isinstance(message, onnx.TensorProto):
            for location in (x.value for x in message.external_data if x.key == "location"):
                if Path(os.path.realpath(os.path.join(folder, location))).is_relative_to(folder):
                    yield location
            continue
        for field, value in message.ListFields():
            if field.message_type is not None:
                pending += [value] if isinstance(value, Message) else value


def run_parcel(parcel: Parcel, is_abandoned: Callable[[], bool]) -> Ending:
    """Run the job in a copy of its folders. Relative paths stay as they are, so messages do too."""
    job = parcel.job
    given = {name: job.arguments[name] for name in job.inputs + job.outputs}
    depth = max((Path(x).parts.count("..") for x in [*given.values(), *parcel.files]), default=0)
    with tempfile.TemporaryDirectory(prefix="verify-") as scratch:
        folder = Path(scratch, *"_" * depth, "spec")
        folder.mkdir(parents=True)

        def mirrored(name: str) -> str:
            if (path := Path(name)).anchor:
                name = str(folder.joinpath("absolute", *path.parts[1:]))
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            return name

        for name, content in parcel.files.items():
            (folder / mirrored(name)).write_bytes(content)
        arguments = job.arguments | {name: mirrored(path) for name, path in given.items()}
        ending = run_job(replace(job, arguments=arguments, folder=str(folder)), is_abandoned)
        written = {name: folder / arguments[name] for name in job.outputs}
        return replace(
            ending, contents={x: y.read_bytes() for x, y in written.items() if y.is_file()}
        )


def deliver_outputs(job: Job, ending: Ending) -> None:
    write_all(
        {x: ending.contents[name] for name, x in _outputs(job).items() if name in ending.contents}
    )


def _outputs(job: Job) -> dict[str, str]:
    return {name: os.path.join(job.folder, job.arguments[name]) for name in job.outputs}
