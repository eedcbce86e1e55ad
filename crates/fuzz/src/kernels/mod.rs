//! Random kernels that are well defined: in bounds, ordered, and free of overflow.

mod domains;
mod nests;
mod products;
mod values;

use fastrand::Rng;
pub(crate) use values::INEXACT_FUNCTIONS;

use crate::{Case, chance, pick};

/// The length of an axis that one loop indexes, with a small offset.
const SHORT: &str = "n + m + 16";

/// The length of an axis that the sum of two loops indexes.
const LONG: &str = "2*n + 2*m + 32";

/// A kernel under construction.
struct Writer<'r> {
    rng: &'r mut Rng,
    case: Case,
    /// The type of the results.
    dtype: &'static str,
    /// The type of the inputs, which is the same or narrower.
    input_type: &'static str,
    /// Whether no later nest reads the outputs of this one.
    is_last: bool,
    /// How many names have been made.
    names: usize,
    /// The outputs of earlier nests, with their ranks.
    finished: Vec<(String, usize)>,
    /// The ids that every statement of the next nest depends on.
    after: Vec<String>,
    /// Whether statements have only the dependencies that they list.
    states_dependencies: bool,
}

/// A loop, and what it starts from.
#[derive(Clone)]
struct Counter {
    name: String,
    lowest: i64,
}

pub(crate) fn generate(rng: &mut Rng) -> Case {
    let real = ["int32", "int32", "int64", "float32", "float64"];
    let types: &[&str] = if chance(rng, 5) { &["complex64", "complex128"] } else { &real };
    let dtype = pick(rng, types);
    let narrower: &[&str] = match dtype {
        "int32" => &["int8", "uint8", "int16"],
        "int64" => &["int32"],
        "float32" => &["float16", "bfloat16"],
        "float64" => &["float32"],
        _ => &["complex64"],
    };
    let share = if dtype == "float32" { 45 } else { 15 };
    let input_type = if chance(rng, share) { pick(rng, narrower) } else { dtype };
    let mut size = || if chance(rng, 8) { rng.i64(0..2) } else { rng.i64(2..20) };
    let case = Case { sizes: vec![("n", size()), ("m", size())], ..Case::default() };
    let mut writer = Writer {
        rng,
        case,
        dtype,
        input_type,
        is_last: false,
        names: 0,
        finished: Vec::new(),
        after: Vec::new(),
        states_dependencies: false,
    };
    writer.case.args.push("{ name = \"n, m\", kind = \"value\", dtype = \"int32\" }".into());
    writer.case.args.push(format!("{{ name = \"gain\", kind = \"value\", dtype = \"{dtype}\" }}"));
    writer.declare("a", input_type, LONG, "");
    writer.declare("b", input_type, &format!("{SHORT}, {SHORT}"), "");
    writer.declare("keys", "int32", SHORT, "");
    if chance(writer.rng, 60) {
        writer.case.lines.push("blend(p, q) := 2*a[p + 1] + b[p, q]".into());
    }
    for remaining in (0..pick(writer.rng, &[1, 1, 1, 2, 2, 3])).rev() {
        writer.is_last = remaining == 0;
        writer.nest();
    }
    writer.case
}

impl Writer<'_> {
    /// Whether its numbers have no order.
    fn is_complex(&self) -> bool {
        self.dtype.starts_with("complex")
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn declare(&mut self, name: &str, dtype: &str, shape: &str, more: &str) {
        self.case.args.push(format!(
            "{{ name = \"{name}\", dtype = \"{dtype}\", shape = \"{shape}\"{more} }}"
        ));
    }

    /// A new output with `rank` axes. It is an input too, so that untouched elements are compared.
    fn output(&mut self, rank: usize) -> String {
        self.output_of(self.dtype, rank)
    }

    /// An output that may have the inputs' type, if nothing will magnify its rounding.
    fn rounded_output(&mut self, rank: usize) -> String {
        let is_narrow = self.is_last && self.rng.bool();
        self.output_of(if is_narrow { self.input_type } else { self.dtype }, rank)
    }

    fn output_of(&mut self, dtype: &str, rank: usize) -> String {
        let name = self.fresh("y");
        if rank > 2 {
            // Filling and comparing a large cube would take longer than all the rest.
            self.case.sizes.iter_mut().for_each(|(_, size)| *size %= 8);
        }
        let shape = if rank == 0 { "1".into() } else { vec![SHORT; rank].join(", ") };
        self.declare(&name, dtype, &shape, ", is_input = true, is_output = true");
        name
    }

    /// Writes a statement, and returns its id.
    fn statement(&mut self, text: &str, after: &[&str], attributes: &str) -> String {
        let id = self.fresh("s");
        let after: Vec<&str> =
            self.after.iter().map(String::as_str).chain(after.iter().copied()).collect();
        let only = if self.states_dependencies { "*" } else { "" };
        let listed = format!("{only}{}", after.join(":"));
        let dependencies = if listed.is_empty() { listed } else { format!(", dep={listed}") };
        self.case.lines.push(format!("{text} {{id={id}{dependencies}{attributes}}}"));
        id
    }
}

impl Counter {
    /// The counter plus `offset`, shifted so that it is never negative.
    fn index(&self, offset: i64) -> String {
        match offset - self.lowest.min(0) {
            0 => self.name.clone(),
            shift => format!("{} + {shift}", self.name),
        }
    }
}

/// `i, j + 2`
fn indices(counters: &[Counter]) -> String {
    let each: Vec<String> = counters.iter().map(|counter| counter.index(0)).collect();
    if each.is_empty() { "0".into() } else { each.join(", ") }
}
