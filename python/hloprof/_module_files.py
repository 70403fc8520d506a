"""Takes a module out of a file as people save it, in a form that XLA reads."""

import codecs
import gzip
import io
import re
import sys
import zlib
from pathlib import Path

from ._errors import Error
from ._report import dump_of

_MOST_BYTES = 1 << 30
_DUMP_MODULES = _MODULE_HLO_TEXT = 3  # Fields of proto/dump.proto.
_MLIR_TEXT = re.compile(rb'^\s*(module\b[^=\n]*[{@]|func\.func\b|"builtin\.module")', re.M)
_FIELD_HEADER = re.compile(rb"([\x08-\x7f])([\x80-\xff]{0,9}[\x00-\x7f])")


def read(file: str) -> bytes:
    """Unpacked, and in UTF-8 if it is text."""
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
        if data.startswith(b"\x1f\x8b") and len(data) <= _MOST_BYTES:
            with gzip.open(io.BytesIO(data)) as unpacked:
                data = unpacked.read(_MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"{file}: {getattr(error, 'strerror', None) or error}") from None
    if len(data) > _MOST_BYTES:
        raise Error(f"{file}: larger than the limit of {_MOST_BYTES >> 20} MiB (unpacked)")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    if not data.strip():
        raise Error(f"{file}: the file is empty")
    return data.removeprefix(codecs.BOM_UTF8)


def is_text(data: bytes) -> bool:
    return not re.search(rb"[\x00-\x08\x0e-\x1a]", data[:65536])


def is_mlir(data: bytes) -> bool:
    return data.startswith(b"ML\xefR") or (is_text(data) and bool(_MLIR_TEXT.search(data)))


def _field(message: bytes, number: int) -> bytes:
    """A field with a length, among small-numbered integers and others like it; else empty."""
    at = 0
    while (header := _FIELD_HEADER.match(message, at)) and header[1][0] & 7 in (0, 2):
        value = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(header[2]))
        at = header.end() + (value if header[1][0] & 7 else 0)
        if header[1][0] >> 3 >= number:
            return message[header.end() : at] if header[1][0] >> 3 == number else b""
    return b""


def hlo_text(data: bytes) -> str:
    """Without log prefixes and the like, which XLA refuses and the command's dump leaves out."""
    module = _field(dump_of(["-"], data), _DUMP_MODULES)
    return _field(module, _MODULE_HLO_TEXT).decode(errors="replace")


def hlo_module_proto(data: bytes) -> bytes:
    # Field 1 of an HloSnapshot is an HloProto; of that, the module; and of that, its name.
    for _ in range(2):
        if not is_text(inner := _field(data, 1)):
            data = inner
    return data
