"""Every transformation beside loopy's, on a small and on a large kernel.

    python benchmarks/steps.py [--worst RATIO] [name ...]

Each side transforms a kernel that it has just built, so that neither finds a remembered result.
"""

import argparse
import importlib
import os
import statistics
import sys
import time
import warnings

import numpy as np

SIZES = {"small": 1, "large": 25}
TRIES = {"loopy": 3, "warpwright": 30}
LANGUAGE = (2018, 2)


def smoother(lp, blocks):
    """A row smoother with a matrix-vector product; `blocks` repeats its four statements."""
    lines = ["weight(p, q) := 0.5*a[p, q] + b[q]"]
    for k in range(blocks):
        lines += [
            f"<> t{k} = (2 + 1)*x[i, j] + x[i, j + 1] {{id=load{k}, inames=i:j}}",
            f"y{k}[i, j] = t{k}*weight(i, j) + gain {{id=store{k}, if=gain > 0}}",
            f"z{k}[i] = sum(k{k}, a[i, k{k}]*b[k{k}]) {{id=reduce{k}}}",
            f"w{k}[i, j] = w{k}[i, j] + gain*x[i, j] {{id=update{k}}}",
        ]
    domains = ["{[i, j]: 0 <= i < n and 0 <= j < 16}", "{[spare]: 0 <= spare < 4}"]
    domains += [f"{{[k{k}]: 0 <= k{k} < 16}}" for k in range(blocks)]
    arguments = [lp.ValueArg("unused", np.int32), ...]
    knl = lp.make_kernel(domains, lines, arguments, name="smoother", lang_version=LANGUAGE)
    return lp.add_dtypes(knl, {"a,b,x,gain": np.float32})


def typed(lp, blocks):
    outputs = ",".join(f"w{k}" for k in range(blocks))
    return lp.add_and_infer_dtypes(smoother(lp, blocks), {outputs: np.float32})


def tiled(lp, blocks):
    return lp.split_iname(typed(lp, blocks), "i", 16, outer_tag="g.0", inner_tag="l.0")


def repeated(lp, blocks):
    return lp.add_inames_to_insn(typed(lp, blocks), "spare", "id:store*")


def split_sum(lp, blocks):
    return lp.split_iname(typed(lp, blocks), "k0", 4)


def rows(lp, blocks):
    """Row buffers that live across a global barrier. loopy takes minutes on dozens of them."""
    count = min(2 * blocks, 8)
    lines = [f"<> t{k}[j] = {k + 1}*x[i, j] {{id=fill{k}}}" for k in range(count)]
    lines += ["... gbarrier {id=meet, dep=fill*}"]
    lines += [f"y{k}[i, l] = t{k}[l] {{dep=meet}}" for k in range(count)]
    domain = "{[i, j, l]: 0 <= i < n and 0 <= j, l < 8}"
    knl = lp.make_kernel(domain, lines, lang_version=LANGUAGE)
    return lp.tag_inames(lp.add_and_infer_dtypes(knl, {"x": np.float32}), "i:g.0")


def row_buffers(lp, blocks):
    lines = []
    for k in range(2 * blocks):
        lines += [f"<> t{k}[j] = {k + 1}*x[j]", f"y{k}[j] = t{k}[j]"]
    knl = lp.make_kernel("{[j]: 0 <= j < 8}", lines, lang_version=LANGUAGE)
    return lp.set_temporary_address_space(
        lp.add_and_infer_dtypes(knl, {"x": np.float32}), "t0,t1", "private"
    )


def aliased(lp, blocks):
    return lp.alias_temporaries(row_buffers(lp, blocks), ["t0", "t1"])


def shared_sums(lp, blocks):
    lines = [f"y{k}[i] = simul_reduce(sum, j, {k + 1}*x[i, j])" for k in range(4 * blocks)]
    return lp.make_kernel("{[i, j]: 0 <= i, j < n}", lines, lang_version=LANGUAGE)


def table(lp, blocks):
    lines = [f"y{k}[i, j] = {k + 1}*x[i, j]" for k in range(4 * blocks)]
    return lp.make_kernel("{[i, j]: 0 <= i < 99 and 0 <= j < 16}", lines, lang_version=LANGUAGE)


def increments(lp, blocks):
    lines = ["<float32> t = 0 {id=start, inames=i}"]
    lines += [f"t = t + gain*x[i, {k}] {{id=add{k}, dep=start}}" for k in range(4 * blocks)]
    lines += ["y[i] = t {dep=add*}"]
    return lp.make_kernel("{[i]: 0 <= i < n}", lines, lang_version=LANGUAGE)


def formulas(lp, blocks):
    lines = [f"y{k}[i] = {k + 1}*sin(x[i])*x[i]" for k in range(4 * blocks)]
    return lp.make_kernel("{[i]: 0 <= i < n}", lines, lang_version=LANGUAGE)


def caller_and_callee(lp, blocks):
    callee = lp.make_function(
        "{[e]: 0 <= e < 8}", "v[e] = 2*u[e]", name="twice", lang_version=LANGUAGE
    )
    lines = [f"[d]: y[{k}, i, d] = twice([c]: x[i, c])" for k in range(blocks)]
    arguments = [
        lp.GlobalArg("x", np.float32, shape=(5, 8)),
        lp.GlobalArg("y", np.float32, shape=(blocks, 5, 8)),
    ]
    domain = "{[i, c, d]: 0 <= i < 5 and 0 <= c, d < 8}"
    return [lp.make_kernel(domain, lines, arguments, lang_version=LANGUAGE), callee]


def caller(lp, blocks):
    return lp.merge(caller_and_callee(lp, blocks))


def pair(lp, blocks):
    def side(source, target):
        lines = [f"{target}{k}[i] = 2*{source}{k}[i]" for k in range(2 * blocks)]
        return lp.make_kernel("{[i]: 0 <= i < n}", lines, name=target, lang_version=LANGUAGE)

    return [side("x", "y"), side("u", "v")]


def shift_map():
    import islpy

    return islpy.BasicMap("{[j] -> [m]: m = j + 1}")


def diff(lp, knl):
    module = importlib.import_module(f"{lp.__name__}.transform.diff")
    return module.diff_kernel(knl.default_entrypoint, "y0", "x")


def untag(lp, knl):
    return lp.untag_inames(knl, "i_outer", lp.kernel.data.GroupInameTag)


def call(name, *arguments, **keywords):
    return lambda lp, knl: getattr(lp, name)(knl, *arguments, **keywords)


def step(name, build, *arguments, **keywords):
    return name, (build, call(name, *arguments, **keywords))


def on_kernel(name, build, *arguments, **keywords):
    """A step that loopy applies only to a kernel taken out of its unit."""
    return step(
        name, lambda lp, blocks: build(lp, blocks).default_entrypoint, *arguments, **keywords
    )


def steps():
    return dict([
        step("split_iname", typed, "i", 16, outer_tag="g.0", inner_tag="l.0"),
        step("chunk_iname", typed, "i", 4),
        step("join_inames", table, ["i", "j"], "cell"),
        step("tag_inames", typed, "i:g.0, j:unr"),
        ("untag_inames", (lambda lp, blocks: tiled(lp, blocks).default_entrypoint, untag)),
        step("prioritize_loops", typed, "i,j"),
        step("duplicate_inames", typed, "j", within="id:update*"),
        step("rename_iname", typed, "j", "column"),
        step("rename_inames", typed, ["j"], "column"),
        step("affine_map_inames", typed, "j", "m", "m = j + 1"),
        step("map_domain", row_buffers, shift_map()),
        step("remove_unused_inames", typed),
        step("add_inames_to_insn", typed, "spare", "id:store*"),
        step("remove_inames_from_insn", repeated, frozenset(["spare"]), "id:store*"),
        step("remove_predicates_from_insn", typed, frozenset(), "id:store*"),
        step("add_inames_for_unused_hw_axes", tiled),
        step("split_reduction_inward", split_sum, "k0_inner"),
        step("split_reduction_outward", split_sum, "k0_inner"),
        step("make_reduction_inames_unique", shared_sums),
        step("realize_reduction", typed),
        step("assume", typed, "n mod 16 = 0"),
        step("fix_parameters", typed, n=64),
        step("tag_instructions", typed, "marked", "id:store*"),
        step("set_instruction_priority", typed, "id:store*", 3),
        step("add_dependency", typed, "id:update*", "id:load0"),
        step("add_nosync", typed, "local", "id:load*", "id:store*", force=True),
        step("add_barrier", typed, "id:load0", "id:store0"),
        step("remove_instructions", typed, {"update0"}),
        on_kernel("replace_instruction_ids", typed, {"load0": ["first"]}),
        step("simplify_indices", tiled),
        step("add_dtypes", smoother, {"w0": np.float32}),
        step("add_and_infer_dtypes", formulas, {"x": np.float32}),
        step("set_options", typed, return_dict=True),
        step("add_prefetch", tiled, "x", ["i_inner", "j"], fetch_bounding_box=True,
             default_tag="l.auto"),
        step("precompute", typed, "weight", ["j"], default_tag=None),
        step("buffer_array", typed, "w0", ["j"], default_tag=None),
        step("add_padding", typed, "x", 0, 128),
        step("tag_array_axes", typed, "x", "f,f"),
        step("set_array_axis_names", typed, "x", "row,column"),
        step("split_array_axis", typed, "a", 1, 4),
        step("split_array_dim", typed, ("y0", 1, "C"), 4),
        step("change_arg_to_image", typed, "x"),
        step("concatenate_arrays", row_buffers, ["t0", "t1"], "joined"),
        step("alias_temporaries", row_buffers, ["t0", "t1"]),
        step("allocate_temporaries_for_base_storage", aliased),
        step("save_and_reload_temporaries", rows),
        step("privatize_temporaries_with_inames", typed, "j"),
        step("unprivatize_temporaries_with_inames", row_buffers, "j"),
        step("set_temporary_address_space", typed, "t0", "private"),
        step("set_argument_order", increments, "y,n,x,gain"),
        step("rename_argument", typed, "x", "source"),
        step("remove_unused_arguments", typed),
        step("to_batched", row_buffers, "count", "x,y0"),
        step("extract_subst", typed, "scaled", "gain*x[p, q]", parameters="p,q"),
        step("expand_subst", typed),
        step("assignment_to_subst", typed, "t0"),
        step("fold_constants", typed),
        step("collect_common_factors_on_increment", increments, "t"),
        ("diff_kernel", (formulas, diff)),
        step("merge", caller_and_callee),
        step("inline_callable_kernel", caller, "twice"),
        step("rename_callable", caller, "twice", "doubled"),
        step("pack_and_unpack_args_for_call", caller, "twice"),
        step("fuse_kernels", pair),
    ])  # fmt: skip


def seconds(lp, build, transform, blocks):
    times = []
    for _ in range(TRIES[lp.__name__]):
        knl = build(lp, blocks)
        start = time.perf_counter()
        result = transform(lp, knl)
        times.append(time.perf_counter() - start)
        del result
    return min(times)


def main():
    parser = argparse.ArgumentParser(description="Every transformation beside loopy's.")
    parser.add_argument("--worst", type=float, default=0, help="exit 1 if a ratio is lower")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    os.environ["LOOPY_NO_CACHE"] = "1"
    warnings.simplefilter("ignore")
    modules = [importlib.import_module(name) for name in TRIES]

    columns = (f"{size + ': loopy µs':>17}{'ours':>8}{'ratio':>7}" for size in SIZES)
    print(" " * 40 + "".join(columns))
    ratios = {}
    known = steps()
    for name in options.names or known:
        print(f"{name:40}", end="")
        for size, blocks in SIZES.items():
            theirs, ours = (seconds(lp, *known[name], blocks) for lp in modules)
            ratios[name, size] = theirs / ours
            print(f"{1e6 * theirs:17.0f}{1e6 * ours:8.1f}{theirs / ours:7.0f}", end="")
        print(flush=True)
    worst = min(ratios, key=ratios.get)
    mean = statistics.geometric_mean(ratios.values())
    print(f"geometric mean {mean:.0f}x, worst {ratios[worst]:.1f}x ({', '.join(worst)})")
    return 0 if ratios[worst] >= options.worst else 1


if __name__ == "__main__":
    sys.exit(main())
