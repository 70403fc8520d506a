"""Compiles and runs a module from a file: HLO text or proto, or StableHLO."""

import re
import time

import jax
import numpy as np

from . import _jaxlib, _module_files, _timing
from ._errors import Error
from ._inputs import check_host_memory, random_array
from ._overhead import Overhead

_NEEDS_A_HOST = re.compile(r"\b(?:stablehlo|mhlo)\.(infeed|outfeed|send|recv)\b")


def _replicas_and_partitions(hlo: str, mlir: str) -> tuple[int, int]:
    # The conversion of HLO drops both, and a proto never had them.
    header = re.search(r"^\s*HloModule .*", hlo, re.M)
    stated = header[0] if header else mlir
    replicas = re.search(r"\b(?:replica_count|num_replicas) ?= ?(\d+)", stated)
    partitions = re.search(r"\bnum_partitions ?= ?(\d+)", stated)
    if replicas or partitions:
        return int(replicas[1]) if replicas else 1, int(partitions[1]) if partitions else 1
    groups = re.findall(r"replica_groups = dense<[^>]*> : tensor<(\d+)x(\d+)x", mlir)
    devices = max([1, *(int(count) * int(size) for count, size in groups)])
    return (1, devices) if "use_global_device_ids" in mlir else (devices, 1)


def _compile(data: bytes) -> _jaxlib.Executable:
    hlo = ""
    if _module_files.is_mlir(data):
        mlir = data
    elif _module_files.is_text(data):
        hlo = _module_files.hlo_text(data)
        mlir = _jaxlib.hlo_to_mlir(_jaxlib.parse_hlo_text(hlo))
    else:
        mlir = _jaxlib.hlo_to_mlir(_module_files.hlo_module_proto(data))
    text = _jaxlib.mlir_text(mlir)
    if transfer := _NEEDS_A_HOST.search(text):
        raise Error(f"its {transfer[1]} would wait for a partner that is not there")
    replicas, partitions = _replicas_and_partitions(hlo, text)
    if replicas * partitions > jax.local_device_count():
        raise Error(
            f"it needs {replicas * partitions} devices, and there are {jax.local_device_count()}"
        )
    return _jaxlib.Executable(text, replicas, partitions)


def run(data: bytes, runs: int | None, warmup: int | None, seed: int) -> tuple[bytes, Overhead]:
    """Returns the XSpace of the runs. Changes JAX's configuration, so call it in a Worker."""
    jax.config.update("jax_enable_x64", True)
    executable = _compile(data)
    if executable.devices[0].platform == "cpu":
        check_host_memory(executable.memory_bytes() * len(executable.devices))
    # The parameters are shards, and every device gets the same ones.
    mesh = jax.sharding.Mesh(np.array(executable.devices), ("devices",))
    everywhere = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
    parameters = executable.parameters()

    def argument(index: int) -> jax.Array:
        values = random_array(np.random.default_rng([seed, index]), *parameters[index])
        # The second copy owns its memory, without which XLA could not donate it.
        array: jax.Array = jax.device_put(jax.device_put(values, everywhere), may_alias=False)
        return array.block_until_ready()

    arguments = [argument(index) for index in range(len(parameters))]

    def step() -> float:
        arguments[:] = [argument(i) if a.is_deleted() else a for i, a in enumerate(arguments)]
        start = time.perf_counter()
        results = executable.run(arguments)
        seconds = time.perf_counter() - start
        del results  # Freeing them is not part of the run.
        return seconds

    return _timing.measure(step, runs, warmup)
