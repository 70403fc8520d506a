"""`--rules xla` against the installed jaxlib's own cost analysis, on seeded random modules."""

import random
import re

import jax
import jax.numpy as jnp
import pytest
from jax import lax

import hloprof
from hloprof import _jaxlib

pytestmark = pytest.mark.skipif(jax.__version_info__ < (0, 10), reason="counted bytes otherwise")

UNARY = [jnp.exp, jnp.tanh, jnp.log1p, jnp.sqrt, jnp.sin, jnp.abs, jnp.floor, lax.rsqrt, lax.erf]
BINARY = [jnp.add, jnp.multiply, jnp.divide, jnp.maximum, jnp.power, jnp.arctan2]
TYPES = [jnp.float32, jnp.bfloat16, jnp.float16]


def dot(rng, x):
    return x @ jnp.resize(x, (x.shape[1], rng.randint(2, 40)))


def batched_dot(rng, x):
    batches = jnp.stack([x, x + 1])
    return jnp.einsum("bik,bjk->bij", batches, batches)[1]


def convolution(rng, x):
    groups = rng.choice([1, 2])
    image = jnp.stack([x, x * x], -1)[None]
    kernel = jnp.resize(x, (rng.randint(1, 3), rng.randint(1, 3), 2 // groups, 4))
    return lax.conv_general_dilated(
        image,
        kernel,
        window_strides=[rng.randint(1, 2), 1],
        padding=[(rng.randint(2, 4), rng.randint(2, 3))] * 2,
        lhs_dilation=[1, rng.randint(1, 2)],
        rhs_dilation=[rng.randint(1, 2), 1],
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=groups,
    ).sum((0, 3))


def pool(rng, x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (rng.randint(1, 3), 2), (1, 2), "SAME")


def rows(x):
    return jnp.abs(x[:, 0]).astype(jnp.int32)


# Each takes a matrix and gives one.
STEPS = [
    lambda rng, x: rng.choice(UNARY)(x),
    lambda rng, x: rng.choice(BINARY)(x, x[:1]),
    lambda rng, x: jnp.where(x > 0, x, -x),
    lambda rng, x: x.astype(rng.choice(TYPES)),
    dot,
    batched_dot,
    convolution,
    pool,
    lambda rng, x: jax.grad(lambda y: pool(rng, y).sum())(x),
    lambda rng, x: x - rng.choice([jnp.sum, jnp.max])(x, rng.randint(0, 1), keepdims=True),
    lambda rng, x: x + jnp.argmax(x, 0).astype(x.dtype),
    lambda rng, x: jax.nn.softmax(x),
    lambda rng, x: jnp.sort(x, rng.randint(0, 1)),
    lambda rng, x: jnp.flip(x.T, 0),
    lambda rng, x: jnp.pad(x, rng.randint(1, 3))[:: rng.randint(1, 2)],
    lambda rng, x: jnp.concatenate([x, x + 1], rng.randint(0, 1)),
    lambda rng, x: x[rows(x)],
    lambda rng, x: x.at[rows(x)].add(x),
    lambda rng, x: lax.dynamic_slice_in_dim(x, rows(x)[0], (len(x) + 1) // 2),
    lambda rng, x: lax.dynamic_update_slice_in_dim(x, x[:1] * 2, rows(x)[0], 0),
    lambda rng, x: jnp.abs(jnp.fft.fft(x.astype(jnp.float32))),
    lambda rng, x: lax.fori_loop(0, rng.randint(2, 5), lambda _, y: jnp.tanh(y) * x, x),
    lambda rng, x: lax.cond(x[0, 0] > 0, lambda y: jnp.exp(y) + y, lambda y: y * y * y, x),
]


def random_program(seed):
    def program(x):
        rng = random.Random(seed)
        # The first step goes round, so that the seeds cover every one.
        for step in [STEPS[seed % len(STEPS)], *rng.choices(STEPS, k=4)]:
            x = step(rng, x)
        return x

    rng = random.Random(seed)
    x = jax.ShapeDtypeStruct((rng.randint(2, 40), rng.randint(2, 40)), rng.choice(TYPES))
    return jax.jit(program).lower(x)


def pointer_allowance(staged):
    """jaxlib 0.12 counts 4 bytes for each pointer in a tuple; XLA itself and hloprof count 8."""
    single = "HloModule m ENTRY e { p = f32[] parameter(0) ROOT t = (f32[]) tuple(p) }"
    pointer = _jaxlib.xla_costs(_jaxlib.parse_hlo_text(single))["bytes accessed"]
    text = staged.as_text("hlo") if isinstance(staged, jax.stages.Lowered) else staged.as_text()
    return (8 - pointer) * sum(shape.count("[") for shape in re.findall(r"= \((.*?)\) ", text))


def assert_same_costs(staged):
    xla = _jaxlib.xla_costs(_jaxlib.module_proto(staged))
    totals = hloprof.cost(staged).with_options(rules="xla").totals
    assert totals["flops"] == pytest.approx(xla.get("flops", 0), rel=1e-4)
    assert totals["transcendentals"] == pytest.approx(xla.get("transcendentals", 0), rel=1e-4)
    least, most = xla["bytes accessed"], xla["bytes accessed"] + pointer_allowance(staged)
    assert least * (1 - 1e-4) <= totals["bytes"] <= most * (1 + 1e-4)


def test_opcodes_that_only_the_newest_jax_emits():
    def program(x):
        return jnp.exp2(x) + jnp.log2(x) + lax.erf_inv(x)

    assert_same_costs(jax.jit(program).lower(jnp.ones(100)).compile())


@pytest.mark.parametrize("seed", range(2 * len(STEPS)))
def test_before_optimization(seed):
    assert_same_costs(random_program(seed))


@pytest.mark.parametrize("seed", range(100, 100 + len(STEPS)))
def test_after_optimization(seed):
    assert_same_costs(random_program(seed).compile())
