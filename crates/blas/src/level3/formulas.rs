//! The kernels on matrices.

use super::classes::{
    BATCH, DEEP, HUGE, LITTLE, LONG, SHAPES, TALL, TINY, WIDE, is_square, is_used_on,
};
use super::diagonal::substitution;
use crate::Precision;
use crate::catalog::{Class, Definition, Formula, KernelId, Processor, Spread};
use crate::level2::{conjugated, scaled};

/// The bits of `A` in a product's variant. Those of `B` are [`OF_B`] times as much.
pub(super) const CONJUGATED: u8 = 1;
pub(super) const TRANSPOSED: u8 = 2;
pub(super) const OF_B: u8 = 4;
/// On a GPU, each column of `A` and `B` starts at a multiple of [`ALIGNMENT`] bytes, and indices fit 32 bits.
pub(super) const ALIGNED: u8 = 16;
pub(super) const ALIGNMENT: i64 = 16;
const PRODUCT_FLAGS: &[&str] = &["conja", "transa", "conjb", "transb", "aligned"];
/// Two rows of `C` are the parts of one complex row.
pub(super) const PAIRED: u8 = 32;
/// A product of one shape has an `alpha` of one and a `beta` of zero.
pub(super) const BARE: u8 = 32;
/// A copy is multiplied by `alpha`.
pub(super) const SCALED: u8 = 4;

pub(super) const SOLVES: u8 = 2;
/// The vectors lie side by side, because they are rows.
pub(super) const ADJACENT: u8 = 4;

const RESULTS: &str = "0 <= j < n and 0 <= i < m and 0 <= l < k";

/// `C = alpha op(A) op(B) + beta C`
pub(crate) static GEMM: Formula = Formula {
    name: "gemm",
    flags: PRODUCT_FLAGS,
    classes: SHAPES,
    define: |id, processor| {
        let body = update(id, processor, "");
        let definition =
            Definition::new(&[&format!("{{[j, i, l]: {RESULTS}}}")], &body, "m n k lda ldb ldc");
        on_matrices(id, processor, definition, false).filter(|_| id.class != BATCH)
    },
};

/// The same for each product of a batch.
pub(crate) static BATCHED_GEMM: Formula = Formula {
    name: "gemm_batched",
    flags: PRODUCT_FLAGS,
    classes: SHAPES,
    define: |id, processor| {
        let domain = format!("{{[p, j, i, l]: 0 <= p < batch and {RESULTS}}}");
        let body = update(id, processor, ", p");
        let sizes = "m n k lda ldb ldc batch stridea strideb stridec";
        on_matrices(id, processor, Definition::new(&[&domain], &body, sizes), true)
            .filter(|_| id.class == BATCH || processor != Processor::Host && is_square(id.class))
    },
};

/// The same for dense matrices of one shape, which is part of the kernel.
pub(crate) static SHAPED_GEMM: Formula = Formula {
    name: "gemm_shaped",
    flags: &["conja", "transa", "conjb", "transb", "aligned", "bare"],
    classes: &[Class {
        name: "batch",
        rule: "the batch is long enough to pay for a kernel of its very shape",
        spread: Spread::Device,
        sizes: &[("batch", 1 << 18)],
    }],
    define: |id, processor| {
        let ([m, n, k], dtype) = (id.shape?.map(i64::from), id.precision.scalar());
        let domain = format!(
            "{{[p, j, i, l]: 0 <= p < batch and 0 <= j < {n} and 0 <= i < {m} and 0 <= l < {k}}}"
        );
        let body = match id.has(BARE) {
            true => format!("c[i, j, p] = {}", summed(id, processor, ", p")),
            false => format!("c[i, j, p] = {}", updated(id, processor, ", p", "c[i, j, p]")),
        };
        let matrices = [
            ("a", m, k, id.has(TRANSPOSED)),
            ("b", k, n, id.has(TRANSPOSED * OF_B)),
            ("c", m, n, false),
        ];
        let with_matrix = |definition: Definition, (name, rows, columns, is_transposed)| {
            let [down, across] = if is_transposed { [columns, 1] } else { [1, rows] };
            let strides = format!("{down}, {across}, {}", rows * columns);
            definition.array(name, dtype, &format!("{rows}, {columns}, batch"), &strides)
        };
        let definition = Definition::new(&[&domain], &body, "batch").numbers("alpha beta", dtype);
        Some(matrices.into_iter().fold(definition, with_matrix))
    },
};

/// A product on a band of `C`, where one operand is transposed. If it is conjugated, `C` is Hermitian.
pub(crate) static RANK_UPDATE: Formula = Formula {
    name: "syrk",
    flags: &["conja", "transa", "conjb", "transb", "aligned", "paired"],
    classes: SHAPES,
    define: |id, processor| {
        let body = match id.has(CONJUGATED | (CONJUGATED * OF_B)) {
            true => format!(
                "for j, i\n <> new = {}\n c[i, j] = real(new) if i == j else new\n end",
                updated(id, processor, "", "(real(c[i, j]) if i == j else c[i, j])")
            ),
            false => update(id, processor, ""),
        };
        let (band, is_used) = match id.has(PAIRED) {
            true => (
                "-2*ku <= i - 2*j <= 2*kl + 1",
                id.variant & !ALIGNED == PAIRED
                    && id.precision == Precision::Single
                    && id.class == HUGE
                    && processor == Processor::Gpu,
            ),
            false => ("-ku <= i - j <= kl", id.has(TRANSPOSED) != id.has(TRANSPOSED * OF_B)),
        };
        let domain = format!("{{[j, i, l]: {RESULTS} and {band}}}");
        let definition = Definition::new(&[&domain], &body, "m n k lda ldb ldc kl ku");
        let square = if id.has(PAIRED) || id.class == LITTLE { "n <= m <= 2*n" } else { "m = n" };
        let definition = on_matrices(id, processor, definition, false)
            .filter(|_| is_used && (is_square(id.class) || matches!(id.class, LONG | DEEP)))?;
        Some(definition.assuming(&format!("{square} and n, k >= 1 and kl, ku >= 0")))
    },
};

/// The statements that give a result its new value. With two, a GPU's lane has read all of its old results
/// before it stores one, and so waits for them once.
fn update(id: KernelId, processor: Processor, batch: &str) -> String {
    let result = format!("c[i, j{batch}]");
    let new = updated(id, processor, batch, &result);
    match processor {
        Processor::Gpu => format!("for j, i{batch}\n <> new = {new}\n {result} = new\n end"),
        _ => format!("{result} = {new}"),
    }
}

/// The new value of a result whose old one is `old`.
fn updated(id: KernelId, processor: Processor, batch: &str, old: &str) -> String {
    format!("alpha*{} + {}", summed(id, processor, batch), scaled(old))
}

/// The sum of a result's products.
fn summed(id: KernelId, processor: Processor, batch: &str) -> String {
    // A CPU multiplies by the elements of `B` as they lie in memory, and conjugates `A` and the sum instead.
    let is_turned = processor != Processor::Gpu && id.has(CONJUGATED * OF_B);
    let [a, b] = [(1, "a[i, l"), (OF_B, "b[l, j")].map(|(bits, start)| {
        conjugated(id.has(CONJUGATED * bits) != is_turned, &format!("{start}{batch}]"))
    });
    conjugated(is_turned, &format!("sum(l, {a}*{b})"))
}

/// Adds the numbers and matrices of a product, unless no call has the variant or the class.
fn on_matrices(
    id: KernelId,
    processor: Processor,
    definition: Definition,
    is_batch: bool,
) -> Option<Definition> {
    let has_variant = is_possible(id, 1)
        && is_possible(id, OF_B)
        && (processor == Processor::Gpu || !id.has(ALIGNED));
    if !has_variant || !is_used_on(id.class, processor) {
        return None;
    }
    let dtype = id.precision.scalar();
    let matrices = [
        ("a", "m, k", id.has(TRANSPOSED)),
        ("b", "k, n", id.has(TRANSPOSED * OF_B)),
        ("c", "m, n", false),
    ];
    let with_matrix = |definition: Definition, (name, shape, is_transposed): (_, &str, _)| {
        let strides = if is_transposed { format!("ld{name}, 1") } else { format!("1, ld{name}") };
        match is_batch {
            true => definition.array(
                name,
                dtype,
                &format!("{shape}, batch"),
                &format!("{strides}, stride{name}"),
            ),
            false => definition.array(name, dtype, shape, &strides),
        }
    };
    let [a, b, c] = matrices;
    let definition = definition.assuming("m, n, k >= 1").numbers("alpha beta", dtype);
    let mut definition = with_matrix(with_matrix(definition, a), b);
    if id.has(ALIGNED) {
        let unit = ALIGNMENT / id.precision.bytes() as i64;
        let strides =
            ["lda", "ldb", "stridea", "strideb"].into_iter().take(2 << u8::from(is_batch));
        // Bulk copies pass the first cache, so all groups would queue for the one small matrix.
        let alignment = if [TALL, WIDE].contains(&id.class) { 4 } else { ALIGNMENT as u32 };
        let promises = strides.map(|it| format!("{it} >= 1 and {it} mod {unit} = 0"));
        definition = promises.fold(definition.aligned(alignment), |all, it| all.assuming(&it));
        definition = if is_batch { definition.assuming("batch >= 1") } else { definition };
    }
    Some(with_matrix(definition, c))
}

/// Whether any call has the operand whose flags are these `bits` times those of `A`.
fn is_possible(id: KernelId, bits: u8) -> bool {
    !id.has(CONJUGATED * bits) || id.has(TRANSPOSED * bits) && id.precision.is_complex()
}

pub(super) const SPREAD_COPY: u8 = 1;
pub(super) const COPY_CLASSES: &[Class] = &[
    Class {
        name: "tiny",
        rule: "the matrix is too small to pay for tiles or threads",
        spread: Spread::Plain,
        sizes: &[("first", 0)],
    },
    Class {
        name: "large",
        rule: "the matrix is spread over the device",
        spread: Spread::Device,
        sizes: &[
            ("m", 1024),
            ("n", 1024),
            ("first", 0),
            ("lda", 1024),
            ("ldc", 1024),
            ("kl", 1024),
        ],
    },
];

/// The class of a copy of so many elements.
#[inline]
pub(super) fn copy_class(elements: i64, processor: Processor) -> u8 {
    if processor == Processor::Host && elements <= 64 * 64 { TINY } else { SPREAD_COPY }
}

/// `n` columns of a symmetric or Hermitian matrix, from the column `first` on. `again` is `a` too.
pub(crate) static MIRROR: Formula = Formula {
    name: "mirror",
    flags: &["upper", "hermitian"],
    classes: COPY_CLASSES,
    define: |id, processor| {
        let (stored, is_hermitian) = (if id.has(1) { "<" } else { ">" }, id.has(2));
        let [own, across] = ["a[i, first + j]", "again[first + j, i]"];
        // A CPU turns whole squares in its registers, so it reads both triangles before it chooses.
        let (open, own, across, close) = match id.class == TINY || processor == Processor::Gpu {
            true => (String::new(), own, across, ""),
            false => (
                format!("for j, i\n<> own = {own}\n<> across = {across}\n"),
                "own",
                "across",
                "\nend",
            ),
        };
        let mut value =
            format!("{own} if i {stored} first + j else {}", conjugated(is_hermitian, across));
        if is_hermitian {
            value = format!("real({own}) if i == first + j else {value}");
        }
        let (domain, dtype) = ("{[j, i]: 0 <= j < n and 0 <= i < m}", id.precision.scalar());
        let definition = Definition::new(
            &[domain],
            &format!("{open}panel[i, j] = {value}{close}"),
            "m n first lda",
        )
        .assuming("0 <= first and first + n <= m")
        .array("a", dtype, "m, m", "1, lda")
        .array("again", dtype, "m, m", "1, lda")
        .array("panel", dtype, "m, n", "1, m");
        (id.precision.is_complex() || !is_hermitian).then_some(definition)
    },
};

/// A copy of a matrix, or of its transpose.
pub(crate) static COPY_MATRIX: Formula = Formula {
    name: "copy_matrix",
    flags: &["conj", "transposed", "scaled"],
    classes: COPY_CLASSES,
    define: |id, processor| {
        let (domain, dtype) = ("{[j, i]: 0 <= j < n and 0 <= i < m}", id.precision.scalar());
        let (number, factor) = if id.has(SCALED) { ("alpha", "alpha*") } else { ("", "") };
        let body = format!("copy[i, j] = {factor}{}", conjugated(id.has(CONJUGATED), "a[i, j]"));
        let definition = Definition::new(&[domain], &body, "m n lda ldc")
            .numbers(number, dtype)
            .array("a", dtype, "m, n", if id.has(TRANSPOSED) { "lda, 1" } else { "1, lda" })
            .array("copy", dtype, "m, n", "1, ldc");
        let is_used = if processor == Processor::Host { !id.has(SCALED) } else { id.class != TINY };
        (is_used && is_possible(id, 1)).then_some(definition)
    },
};

/// The order of the blocks on a triangle's diagonal.
pub(super) fn block_order(precision: Precision, processor: Processor) -> i64 {
    match processor {
        // A GPU unrolls a whole block, and waits longer for that code than it computes.
        Processor::Gpu if precision.is_complex() => 16,
        Processor::Gpu => 32,
        _ => 64,
    }
}

pub(super) const SPREAD_TRIANGLE: u8 = 2;

/// Each of `vectors` vectors becomes `alpha` times its product with the blocks on the diagonal of a
/// lower triangle, or with their inverses.
pub(crate) static TRIANGLE: Formula = Formula {
    name: "triangle",
    flags: &["conj", "solve", "adjacent"],
    classes: &[
        Class {
            name: "tiny",
            rule: "the vectors are too few or too short to vectorize",
            spread: Spread::Plain,
            sizes: &[],
        },
        Class {
            name: "small",
            rule: "the blocks on the diagonal are too little work for more than one thread",
            spread: Spread::OneGroup,
            sizes: &[
                ("n", 64),
                ("vectors", 64),
                ("down", 64),
                ("across", 64),
                ("along", 64),
                ("between", 64),
            ],
        },
        Class {
            name: "large",
            rule: "the vectors are spread over the device, for the blocks on the diagonal",
            spread: Spread::Device,
            sizes: &[
                ("n", 64),
                ("vectors", 4096),
                ("down", 4096),
                ("across", 4096),
                ("along", 4096),
                ("between", 4096),
            ],
        },
    ],
    define: |id, processor| {
        let is_needed = (id.precision.is_complex() || !id.has(CONJUGATED))
            && !(id.class == TINY && id.has(ADJACENT))
            && (id.has(SOLVES) || processor != Processor::Host);
        let (order, dtype) = (block_order(id.precision, processor), id.precision.scalar());
        let own = |name| format!("{{[{name}]: 0 <= {name} < {order} and {order}*p + {name} < n}}");
        let blocks = format!("{{[p, v]: 0 <= p and {order}*p < n and 0 <= v < vectors}}");
        let [element, diagonal] = ["r", "s"].map(|at| {
            conjugated(id.has(CONJUGATED), &format!("a[{order}*p + s, {order}*p + {at}]"))
        });
        let (earlier, result) = (format!("sum(r, {element}*x[r])"), format!("b[{order}*p + s, v]"));
        let step = match id.has(SOLVES) {
            true => {
                // A complex quotient costs many products, and this one serves all vectors.
                let divided = if id.precision.is_complex() {
                    format!("*(1/{diagonal})")
                } else {
                    format!("/{diagonal}")
                };
                format!(
                    "<> rest = x[s] - {earlier}\n x[s] = rest if unit != 0 else rest{divided}\n {result} = x[s]"
                )
            }
            false => format!(
                "<> total = {earlier} + (x[s] if unit != 0 else {diagonal}*x[s])\n {result} = total"
            ),
        };
        let body =
            format!("for p, v\n <> x[t] = alpha*b[{order}*p + t, v]\n for s\n {step}\n end\n end");
        let domains = vec![blocks, own("t"), own("s"), "{[r]: 0 <= r < s}".into()];
        let (domains, body) = if id.class == TINY { substitution(id) } else { (domains, body) };
        let definition = Definition::new(&[], &body, "n vectors down across along between unit")
            .over(&domains)
            .numbers("alpha", dtype)
            .array("a", dtype, "n, n", "down, across")
            .array(
                "b",
                dtype,
                "n, vectors",
                if id.has(ADJACENT) { "along, 1" } else { "along, between" },
            );
        // A random triangle is too near to singular for results to be compared.
        is_needed.then(|| definition.in_trials(None))
    },
};
