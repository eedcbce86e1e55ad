//! A kernel as text, with its arguments.

use std::fmt;

use warpwright_front::{DataItem, KernelSpec, TextOr, make_kernel, parse_expr, parse_exprs};
use warpwright_ir::{AxisTag, Expr, Kernel, Name, Offset, Result, Scalar, Shape, Source, Variable};
use warpwright_tune::SizeValues;

/// A kernel before any step. Each statement follows the one before it.
///
/// It takes its sizes, then its numbers, then its arrays, each in the order declared, as
/// [`Sink::launch`](crate::select::Sink::launch) passes them.
#[derive(Hash)]
pub(crate) struct Definition {
    domains: Vec<String>,
    body: String,
    assumptions: String,
    sizes: &'static str,
    numbers: Vec<(&'static str, Scalar)>,
    arrays: Vec<Array>,
    /// Whether it is written so that the target's compiler does best with no steps.
    pub is_final: bool,
    /// Whether [`Blas::run_at_once`](crate::Blas::run_at_once) may call its C function.
    pub is_called_at_once: bool,
    /// The type of its sizes and its indices.
    index_type: Scalar,
    trial: Option<&'static [(&'static str, &'static str)]>,
}

#[derive(Hash)]
struct Array {
    name: &'static str,
    dtype: Scalar,
    shape: String,
    strides: String,
    alignment: Option<u32>,
}

impl Definition {
    /// How the name of an array's offset ends.
    pub const OFFSET: &str = "_offset";

    /// A kernel with the `int64` arguments in `sizes`, which spaces part.
    pub fn new(domains: &[&str], body: &str, sizes: &'static str) -> Definition {
        Definition {
            domains: domains.iter().map(|&domain| domain.to_owned()).collect(),
            body: body.to_owned(),
            assumptions: String::new(),
            sizes,
            numbers: Vec::new(),
            arrays: Vec::new(),
            is_final: false,
            is_called_at_once: false,
            index_type: Scalar::Int64,
            trial: Some(&[]),
        }
    }

    /// The same statements over other domains.
    pub fn over(self, domains: &[String]) -> Definition {
        Definition { domains: domains.to_vec(), ..self }
    }

    /// Adds to what the selector promises of the sizes.
    pub fn assuming(mut self, assumptions: &str) -> Definition {
        self.assumptions += if self.assumptions.is_empty() { "" } else { " and " };
        self.assumptions += assumptions;
        self
    }

    /// States that its sizes and indices fit 32 bits, and that the arrays so far start at multiples of `bytes`.
    pub fn aligned(mut self, bytes: u32) -> Definition {
        self.arrays.iter_mut().for_each(|array| array.alignment = Some(bytes));
        Definition { index_type: Scalar::Int32, ..self }
    }

    /// Adds the numbers in `names`, which spaces part. Their type is the kernel's precision or its real part.
    pub fn numbers(mut self, names: &'static str, dtype: Scalar) -> Definition {
        self.numbers.extend(names.split_whitespace().map(|name| (name, dtype)));
        self
    }

    /// Adds an array, with the length and the stride of each axis, such as `"m, n"` and `"1, lda"`.
    pub fn array(
        mut self,
        name: &'static str,
        dtype: Scalar,
        shape: &str,
        strides: &str,
    ) -> Definition {
        self.arrays.push(Array {
            name,
            dtype,
            shape: shape.to_owned(),
            strides: strides.to_owned(),
            alignment: None,
        });
        self
    }

    /// Tuning tries it on random arrays of the declared shapes. This gives the sizes that must change for
    /// that, each in terms of a launch's own; `None` says that it cannot be tried.
    pub fn in_trials(self, trial: Option<&'static [(&'static str, &'static str)]>) -> Definition {
        Definition { trial, ..self }
    }

    /// The sizes at which to tune it for a launch with these `values`. No two elements of an array overlap there.
    pub fn trial_sizes(&self, values: &[i64]) -> Result<Option<SizeValues>> {
        let Some(changes) = self.trial.filter(|_| !self.is_final) else { return Ok(None) };
        let plain = |(name, &value): (Name, &i64)| {
            (name, if name.starts_with("inc") { value.saturating_abs().max(1) } else { value })
        };
        let mut sizes: SizeValues = self.sizes().zip(values).map(plain).collect();
        for &(name, text) in changes {
            let value = parse_expr(text)?.evaluate(&|other| sizes.get(&other).copied());
            sizes.extend(value.map(|value| (name.into(), value)));
        }
        self.arrays.iter().try_for_each(|array| array.spread_out(&mut sizes))?;
        Ok(Some(sizes))
    }

    /// The names of its sizes.
    pub fn sizes(&self) -> impl Iterator<Item = Name> {
        self.sizes.split_whitespace().map(Name::new)
    }

    /// The kernel. `with_offsets` appends an argument for the offset of each array, as OpenCL's buffers need.
    pub fn kernel(&self, name: &str, with_offsets: bool) -> Result<Kernel> {
        let size = |name| Variable::value(name, Some(self.index_type.into()));
        let numbers = self
            .numbers
            .iter()
            .map(|&(name, dtype)| Variable::value(name.into(), Some(dtype.into())));
        let mut arguments: Vec<Variable> = self.sizes().map(size).chain(numbers).collect();
        let mut offsets = Vec::new();
        for array in &self.arrays {
            let mut variable = array.variable()?;
            if with_offsets {
                let offset = Name::new(&format!("{}{}", array.name, Self::OFFSET));
                (variable.offset, variable.alignment) = (Offset::At(Expr::Var(offset)), None);
                offsets.push(size(offset));
            }
            arguments.push(variable);
        }
        let domains: Vec<&str> = self.domains.iter().map(String::as_str).collect();
        let mut spec = KernelSpec {
            name: name.into(),
            data: arguments.into_iter().chain(offsets).map(DataItem::from).collect(),
            assumptions: (!self.assumptions.is_empty())
                .then(|| TextOr::Text(Source::new("assumptions", &self.assumptions))),
            seq_dependencies: true,
            ..KernelSpec::new(&domains, &self.body)
        };
        spec.settings.index_type = self.index_type;
        make_kernel(spec)
    }
}

/// Its domains and its statements, each on a line.
impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.domains.iter().try_for_each(|domain| writeln!(f, "{domain}"))?;
        let mut depth = 0;
        for line in self.body.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let starts = |words: &[&str]| {
                usize::from(words.iter().any(|word| line.split(' ').next() == Some(word)))
            };
            depth -= starts(&["end"]);
            writeln!(f, "{}{line}", "  ".repeat(depth - starts(&["elif", "else"]).min(depth)))?;
            depth += starts(&["for", "if"]);
        }
        Ok(())
    }
}

impl Array {
    /// Makes each stride that is one of the `sizes` positive, and long enough to pass the shorter axes.
    fn spread_out(&self, sizes: &mut SizeValues) -> Result<()> {
        let value = |expr: &Expr| {
            expr.evaluate(&|name| sizes.get(&name).copied()).unwrap_or(1).saturating_abs()
        };
        let (shape, strides) = (listed(&self.shape)?, listed(&self.strides)?);
        let mut axes: Vec<_> =
            strides.iter().zip(&shape).map(|(it, length)| (value(it), value(length), it)).collect();
        axes.sort_by_key(|&(step, ..)| (step == 0, step));
        let mut span = 1_i64;
        for (mut step, length, stride) in axes {
            if let Expr::Var(name) = stride {
                step = step.max(span);
                sizes.insert(*name, step);
            }
            span = span.saturating_add(step.saturating_mul((length - 1).max(0)));
        }
        Ok(())
    }

    fn variable(&self) -> Result<Variable> {
        let shape = Shape::of(listed(&self.shape)?);
        let axes = listed(&self.strides)?.into_iter().map(AxisTag::Stride).collect();
        Ok(Variable {
            axes: Some(axes),
            alignment: self.alignment,
            ..Variable::array(self.name.into(), Some(self.dtype.into()), shape)
        })
    }
}

fn listed(text: &str) -> Result<Vec<Expr>> {
    if text.is_empty() { Ok(Vec::new()) } else { parse_exprs(text) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_that_repeats_a_matrix_or_runs_backwards_is_tried_without_overlaps() {
        let definition = Definition::new(&[], "", "m n batch lda stridea");
        let definition = definition.array("a", Scalar::Float32, "m, n, batch", "1, lda, stridea");
        let tried = |lda, distance| {
            let sizes = definition.trial_sizes(&[3, 4, 2, lda, distance]).unwrap().unwrap();
            ["lda", "stridea"].map(|name| sizes[&Name::new(name)])
        };
        assert_eq!([tried(5, 0), tried(5, -40), tried(6, 3)], [[5, 18], [5, 40], [6, 3]]);
    }
}
