//! Kernel files: a kernel and its steps, in TOML.

mod schema;
mod space;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use warpwright_front::{
    BodyItem, DataItem, KernelSpec, TextOr, make_kernel, parse_axis_tags, parse_shape, parse_type,
    with_library,
};
use warpwright_ir::{
    ArrayKind, Diagnostic, ErrorKind, Kernel, Name, Origin, Result, Role, Scalar, Shape, Source,
    Unit, Variable,
};
use warpwright_transform::options::Dtype;
use warpwright_transform::{AddDtypes, Step, add_dtypes};
use warpwright_tune::Candidate;

use self::schema::{Argument, Description, Kind, Text, Version};

/// The version of the format that this release reads.
const VERSION: i64 = 1;

/// A kernel, its steps and the sizes at which to run it.
///
/// ```
/// let file = warpwright::KernelFile::parse("twice.toml", r#"
///     domains = ["{[i]: 0 <= i < n}"]
///     body = "y[i] = 2*x[i]"
///     dtypes = { x = "float32" }
///     steps = [{ split_iname = { iname = "i", inner_length = 64, outer_tag = "g.0", inner_tag = "l.0" } }]
/// "#)?;
/// let code = warpwright::generate_code(&file.transformed()?, warpwright::Target::OpenCl)?;
/// assert!(code.source().contains("reqd_work_group_size(64, 1, 1)"));
/// # Ok::<(), warpwright::Diagnostic>(())
/// ```
#[derive(Clone, Debug)]
pub struct KernelFile {
    /// The kernel before any step, with the functions that it calls.
    pub unit: Unit,
    /// Each step, and where it was written.
    pub steps: Vec<(Step, Origin)>,
    /// Values for the kernel's integer parameters.
    pub sizes: BTreeMap<Name, i64>,
    /// Whether it asks for [`auto_schedule`](crate::auto_schedule) after its steps.
    pub auto_schedule: bool,
    /// The candidates of its `[tune]` table, whose steps follow the file's.
    pub space: Option<Vec<Candidate>>,
}

impl KernelFile {
    /// Reads the file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<KernelFile> {
        let name = path.as_ref().display().to_string();
        let text = std::fs::read_to_string(path)
            .map_err(|error| Diagnostic::error(format!("cannot read `{name}`: {error}")))?;
        KernelFile::parse(&name, &text)
    }

    /// Reads `text`. Errors call it `name`.
    pub fn parse(name: &str, text: &str) -> Result<KernelFile> {
        let reader = Reader::new(name, text);
        if let Some(version) =
            reader.deserialize::<Version>()?.version.filter(|version| *version.get_ref() != VERSION)
        {
            let message = format!(
                "this release reads kernel files of version {VERSION}, not {}",
                version.get_ref()
            );
            return Err(Diagnostic::error(message).at(&reader.origin(version.span()), ""));
        }
        let description: Description = reader.deserialize()?;
        let kernel = reader.kernel(&description)?;
        let sizes = description
            .sizes
            .iter()
            .map(|(name, &size)| Ok((reader.parsed(name, |name| size_name(&kernel, name))?, size)));
        let sizes = sizes.collect::<Result<_>>()?;
        let mut unit = with_library(kernel)?;
        for function in &description.functions {
            let callee = reader
                .function(function.get_ref(), &unit)
                .map_err(|error| reader.placed(error, function.span()))?;
            unit.callables.extend(with_library(callee)?.callables.into_inner());
        }
        let steps = description
            .steps
            .into_iter()
            .map(|step| (reader.origin(step.span()), step.into_inner()));
        let steps = steps.map(|(origin, step)| (step, origin)).collect();
        let space = description.tune.map(|table| {
            table.get_ref().candidates().map_err(|error| reader.placed(error, table.span()))
        });
        let auto_schedule = description.auto_schedule;
        Ok(KernelFile { unit, steps, sizes, auto_schedule, space: space.transpose()? })
    }

    /// The unit after all steps.
    pub fn transformed(&self) -> Result<Unit> {
        self.steps.iter().try_fold(self.unit.clone(), |unit, (step, origin)| {
            step.apply(&unit).map_err(|error| error.at(origin, "in this step"))
        })
    }
}

fn size_name(kernel: &Kernel, name: &str) -> Result<Name> {
    let values =
        || kernel.args.iter().filter(|variable| variable.is_value()).map(|variable| variable.name);
    values()
        .find(|known| known.as_str() == name)
        .ok_or_else(|| Diagnostic::unknown("parameter", name, values()))
}

struct Reader {
    file: Arc<Source>,
    line_starts: Vec<usize>,
}

impl Reader {
    fn new(name: &str, text: &str) -> Reader {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let line_starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Reader { file: Source::new(name, text), line_starts }
    }

    fn deserialize<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.file.text).map_err(|error| {
            Diagnostic::new(ErrorKind::Syntax, error.message().trim_end())
                .at(&self.origin(error.span().unwrap_or(0..0)), "")
        })
    }

    fn function(&self, description: &Description, unit: &Unit) -> Result<Kernel> {
        let Description { name, functions, steps, sizes, .. } = description;
        if name.is_none_or(|name| unit.callables.contains_key(&name)) {
            return Err(Diagnostic::error("a function needs a `name` of its own"));
        }
        if !(functions.is_empty() && steps.is_empty() && sizes.is_empty()) {
            return Err(Diagnostic::error(
                "`functions`, `steps` and `sizes` belong at the top of the file",
            ));
        }
        if description.auto_schedule || description.tune.is_some() {
            return Err(Diagnostic::error(
                "`auto_schedule` and `tune` belong at the top of the file",
            ));
        }
        self.kernel(description)
    }

    fn kernel(&self, description: &Description) -> Result<Kernel> {
        let declared = description.args.iter().map(|argument| Ok(self.variable(argument)?.into()));
        let mut spec = KernelSpec {
            domains: description
                .domains
                .iter()
                .map(|domain| TextOr::Text(self.source(domain)))
                .collect(),
            body: vec![BodyItem::Text(self.source(&description.body))],
            data: declared.chain([Ok(DataItem::Rest)]).collect::<Result<_>>()?,
            assumptions: description
                .assumptions
                .as_ref()
                .map(|text| TextOr::Text(self.source(text))),
            seq_dependencies: description.seq_dependencies,
            ..KernelSpec::default()
        };
        spec.name = description.name.unwrap_or(spec.name);
        spec.settings.target = description.target;
        spec.settings.silenced_warnings.clone_from(&description.silenced_warnings);
        if let Some(text) = &description.index_dtype {
            spec.settings.index_type = self.parsed(text, index_type)?;
        }
        let mut unit = Unit::from(make_kernel(spec)?);
        for (names, dtype) in &description.dtypes {
            let dtype = self.parsed(dtype, parse_type)?;
            unit = self.parsed(names, |names| {
                add_dtypes(&unit, &AddDtypes::new([(names, Dtype(dtype))]))
            })?;
        }
        unit.default_entrypoint().cloned()
    }

    fn variable(&self, argument: &Argument) -> Result<Variable> {
        let name = Name::new(argument.name.get_ref());
        if let Some(key) = misplaced_key(argument) {
            return Err(self.placed(
                Diagnostic::error(format!("`{key}` does not apply to the kind of `{name}`")),
                argument.name.span(),
            ));
        }
        let dtype =
            argument.dtype.as_ref().map(|text| self.parsed(text, parse_type)).transpose()?;
        let shape = argument
            .shape
            .as_ref()
            .map_or(Ok(Shape::Auto), |text| self.parsed(text, parse_shape))?;
        let array = |kind| Role::Array {
            kind,
            is_input: argument.is_input,
            is_output: argument.is_output,
            part_of: None,
        };
        let mut variable = match argument.kind {
            Kind::Value => return Ok(Variable::value(name, dtype)),
            Kind::Temporary => Variable::temporary(name, dtype, shape, argument.address_space),
            Kind::Array => {
                Variable { role: array(ArrayKind::Buffer), ..Variable::array(name, dtype, shape) }
            }
            Kind::Constant => {
                Variable { role: array(ArrayKind::Constant), ..Variable::array(name, dtype, shape) }
            }
            Kind::Image => {
                Variable { role: array(ArrayKind::Image), ..Variable::array(name, dtype, shape) }
            }
        };
        let axes = argument
            .dim_tags
            .as_ref()
            .map(|text| self.parsed(text, |text| parse_axis_tags(text, variable.rank())));
        (variable.axes, variable.for_atomic) = (axes.transpose()?, argument.for_atomic);
        Ok(variable)
    }

    /// A string of the file as a text of its own, whose lines keep their numbers.
    fn source(&self, text: &Text) -> Arc<Source> {
        let start = text.span().start;
        let skips_line = ["\"\"\"\n", "'''\n"]
            .iter()
            .any(|opening| self.file.text[start..].starts_with(opening));
        let first_line =
            self.line_starts.partition_point(|&line| line <= start) + usize::from(skips_line);
        Arc::new(Source { name: self.file.name.clone(), first_line, text: text.get_ref().clone() })
    }

    fn parsed<T>(&self, text: &Text, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        parse(text.get_ref()).map_err(|error| error.at(&self.origin(text.span()), ""))
    }

    fn placed(&self, error: Diagnostic, span: Range<usize>) -> Diagnostic {
        if error.has_place() { error } else { error.at(&self.origin(span), "") }
    }

    fn origin(&self, span: Range<usize>) -> Origin {
        Origin::new(&self.file, span)
    }
}

/// A key that means nothing for the argument's kind.
fn misplaced_key(argument: &Argument) -> Option<&'static str> {
    let (is_value, is_temporary) = (argument.kind == Kind::Value, argument.kind == Kind::Temporary);
    let keys = [
        ("shape", argument.shape.is_some() && is_value),
        ("dim_tags", argument.dim_tags.is_some() && is_value),
        ("for_atomic", argument.for_atomic && is_value),
        ("is_input", argument.is_input.is_some() && (is_value || is_temporary)),
        ("is_output", argument.is_output.is_some() && (is_value || is_temporary)),
        ("address_space", argument.address_space.is_some() && !is_temporary),
    ];
    keys.into_iter().find_map(|(key, is_misplaced)| is_misplaced.then_some(key))
}

fn index_type(text: &str) -> Result<Scalar> {
    let scalar =
        parse_type(text)?.as_scalar().filter(|scalar| scalar.is_integer() && !scalar.is_unsigned());
    scalar.ok_or_else(|| {
        Diagnostic::new(
            ErrorKind::Type,
            format!("`{text}` is not a signed integer type, as indices need"),
        )
    })
}
