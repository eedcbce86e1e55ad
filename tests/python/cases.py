"""Helpers of the interface and field cases."""

import re

import numpy as np

import warpwright as lp


def kernel(domains, body, args=(), **kw):
    return lp.make_kernel(domains, body, [*args, ...], lang_version=(2018, 2), **kw)


def run(queue, knl, **args):
    """Run on OpenCL; give the outputs as host arrays by name."""
    _, out = lp.set_options(knl, return_dict=True).executor(queue.context)(queue, **args)
    return {k: v if isinstance(v, np.ndarray) else v.get() for k, v in out.items()}


def run_c(knl, **args):
    _, out = lp.set_options(knl, return_dict=True).executor()(**args)
    return out


def right_or_refused(attempt, naming):
    """`attempt` passes its own asserts, or is refused by an error naming the culprit."""
    try:
        attempt()
    except lp.LoopyError as e:
        prose = [line for line in str(e).splitlines() if not re.match(r"\s*\d+ *[|│]", line)]
        words = set(re.findall(r"\w+", " ".join(prose)))  # a quoted source line names nothing
        assert words & set(naming), f"refusal names none of {naming}: {e}"


def data(*shape, dtype=np.float64):
    return np.random.default_rng(7).integers(1, 50, shape).astype(dtype)
