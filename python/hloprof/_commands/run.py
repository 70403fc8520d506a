"""`hloprof run`: compiles and runs a module on real XLA, then reports."""

import shlex

from .. import _binary, _module_files
from .._errors import Error, require_jax
from .._terminal import say
from .._worker import Worker
from . import flags


def _parser() -> flags.Parser:
    parser = flags.Parser(
        "run",
        "MODULE [flags]",
        "Compiles a module for JAX's default backend, runs it on seeded inputs, and reports.",
        """
  hloprof run module_0020.jit_step.before_optimizations.txt
  hloprof run model.mlir --runs 100 --warmup 10 --by opcode
  JAX_PLATFORMS=cpu hloprof run model.hlo.pb -o profile.html""",
    )
    add = parser.add_argument
    add("file", metavar="MODULE", help="HLO text or proto, or StableHLO; - for standard input")
    add("--runs", type=flags.at_least(1), metavar="N", help="traced runs (default: until steady)")
    add("--warmup", type=flags.at_least(0), metavar="N", help="runs before those (likewise)")
    add("--seed", type=flags.at_least(0), default=0, metavar="N", help="of the inputs (default: 0)")
    flags.add_report_flags(parser)
    return parser


def _explain(file: str, data: bytes, reason: str) -> str:
    if _module_files.is_mlir(data):
        reason = reason.replace('error: "-":', "line ")
        return (
            f"{file}: cannot run: {reason}\n"
            "A static report needs no run: use `hloprof report` on the module's HLO, "
            "or hloprof.cost on its function."
        )
    # If the input is broken, this raises with the place and the cause.
    static = _binary.call_json(["report", "-" if file == "-" else _binary.operand(file)], data)
    if any(module["measured"] for module in static["modules"]):
        reason = "it is a profile, not a module"
    elif any(
        row["opcode"] in ("fusion", "bitcast") for m in static["modules"] for row in m["rows"]
    ):
        reason = f"it is already optimised, so use its before_optimizations dump ({reason})"
    return (
        f"{file}: cannot run: {reason}\n"
        f"For a report that needs no run: hloprof report {shlex.quote(file)}"
    )


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    data = _module_files.read(options.file)
    flags.check_report_flags(options)
    require_jax("`hloprof run`")
    from .. import _modules

    try:
        with Worker() as worker:
            recorded, overhead = worker.call(
                _modules.run, data, options.runs, options.warmup, options.seed
            )
    except Error as error:
        raise Error(_explain(options.file, data, str(error))) from None
    status = flags.report(["-"], options, recorded)
    if status == 0:
        say(str(overhead))
    return status
