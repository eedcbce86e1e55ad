//! Makes a kernel's arguments from its signature and from what the user fixes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use warpwright_instrument::{Element, Field, Number, Parameter, Signature, Space};
use warpwright_ir::{Diagnostic, HostArray, Name, Result, Scalar};
use warpwright_runtime::device::opencl::NdRange;
use warpwright_runtime::npy;

use super::numbers::{Draw, Literal, write};
use super::wrong_value;

/// What a kernel's `__local` pointers share by default, unless a group needs more. A larger share
/// would keep a GPU from running several groups at once.
const LOCAL_BYTES: usize = 16 << 10;

/// The most numbers that a description shows.
const SHOWN_NUMBERS: usize = 16;

/// What the user fixes of an argument, or of a member of a struct.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Setting {
    /// One number for all, or the numbers of one element, or those of a whole buffer.
    pub value: Option<Vec<Literal>>,
    /// The number of a buffer's elements. Given values repeat to fill it.
    pub length: Option<usize>,
    /// Numbers are drawn from the first of these up to the second, which is left out.
    pub range: Option<[Literal; 2]>,
    /// A `.npy` file with the contents.
    pub file: Option<PathBuf>,
}

/// An argument, as reports show it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArgumentInfo {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its address space.
    pub space: Space,
    /// The number of a buffer's elements.
    pub length: Option<usize>,
    /// Where its values come from.
    pub values: String,
}

/// How one argument is made.
pub(super) struct Argument {
    pub parameter: Parameter,
    /// The number of elements.
    pub length: usize,
    /// Elements that repeat to fill it, before anything is drawn.
    given: Vec<u8>,
    /// The offset and type of each number of an element that is drawn.
    drawn: Vec<(usize, Number, Draw)>,
    origin: String,
}

/// An argument for each parameter.
pub(super) fn plan(
    signature: &Signature,
    range: &NdRange,
    settings: &BTreeMap<String, Setting>,
) -> Result<Vec<Argument>> {
    let parameters = &signature.parameters;
    let root = |name: &str| name.split(['.', '[']).next().unwrap_or_default().to_owned();
    let known = |name: &&String| parameters.iter().any(|parameter| parameter.name == root(name));
    if let Some(unknown) = settings.keys().find(|name| !known(name)) {
        let names = parameters.iter().map(|parameter| Name::new(&parameter.name));
        let error = Diagnostic::unknown("argument", &root(unknown), names);
        return Err(error.with_kind(warpwright_ir::ErrorKind::Value));
    }
    let locals = parameters.iter().filter(|parameter| parameter.space == Space::Local).count();
    let group: usize = range.local.as_ref().map_or(1, |sizes| sizes.iter().product());
    let argument = |parameter: &Parameter| {
        let length = match parameter.space {
            Space::Private => 1,
            Space::Global | Space::Constant => range.items(),
            Space::Local => (LOCAL_BYTES / locals / parameter.element.bytes.max(1))
                .min(range.items())
                .max(group),
        };
        let mut argument = Argument::random(parameter, length, range.items());
        // A struct's own setting sorts before those of its members, which then override it.
        for (name, setting) in settings.iter().filter(|(name, _)| root(name) == parameter.name) {
            argument
                .apply(&name[parameter.name.len()..], setting)
                .map_err(|cause| wrong_value(format!("cannot set `{name}`: {cause}")))?;
        }
        Ok(argument)
    };
    parameters.iter().map(argument).collect()
}

impl Argument {
    /// Integers are valid indices of the default buffers, and those passed by value are not zero.
    fn random(parameter: &Parameter, length: usize, items: usize) -> Argument {
        let (least, items) = (i128::from(parameter.space == Space::Private), items as i128);
        let bounds = |number| match number {
            Number::Float(_) => [-items, items],
            _ => [least.min(items - 1), items],
        };
        let draw = |(field, offset): (&Field, usize)| {
            let draw = Draw::between(field.number, bounds(field.number).map(Literal::Whole));
            (offset, field.number, draw.unwrap_or(Draw::Fixed(0)))
        };
        let origin = match &parameter.element.fields[..] {
            _ if parameter.space == Space::Local => "uninitialized".into(),
            [only] => random_in(bounds(only.number).map(Literal::Whole)),
            _ => "random".into(),
        };
        let drawn = parameter.element.numbers().map(draw).collect();
        Argument { parameter: parameter.clone(), length, given: Vec::new(), drawn, origin }
    }

    /// `path` leads to a member, or is empty.
    fn apply(&mut self, path: &str, setting: &Setting) -> Result<(), String> {
        let (space, is_whole) = (self.parameter.space, path.is_empty());
        let is_buffer = is_whole && space != Space::Private;
        let origin = match (&setting.value, &setting.range, &setting.file) {
            (None, None, None) => None,
            _ if space == Space::Local => return Err("local memory has only a length".into()),
            (Some(values), None, None) => {
                if is_buffer && values.len() > self.drawn.len() {
                    self.give(encode(&self.parameter.element, values.iter().copied())?)?;
                } else {
                    self.fix(path, values)?;
                }
                Some(listed(values.iter().copied()))
            }
            (None, Some(range), None) => {
                self.redraw(path, |_, number| Draw::between(number, *range))?;
                Some(random_in(*range))
            }
            (None, None, Some(file)) if is_whole => {
                self.give(read_elements(&self.parameter.element, file)?)?;
                Some(format!("from {}", file.display()))
            }
            (None, None, Some(_)) => return Err("a file holds a whole argument".into()),
            _ => return Err("give only one of a value, a range and a file".into()),
        };
        match origin {
            Some(origin) if is_whole => self.origin = origin,
            Some(origin) => self.origin += &format!(", {path} {origin}"),
            None => {}
        }
        match setting.length {
            Some(_) if !is_buffer => return Err("only a pointer has a length".into()),
            Some(0) => return Err("a length must be at least 1".into()),
            length => self.length = length.unwrap_or(self.length),
        }
        Ok(())
    }

    fn give(&mut self, elements: Vec<u8>) -> Result<(), String> {
        self.length = elements.len() / self.parameter.element.bytes.max(1);
        if self.length == 0 || self.length > 1 && self.parameter.space == Space::Private {
            return Err(format!("it cannot hold {} elements", self.length));
        }
        (self.given, self.drawn) = (elements, Vec::new());
        Ok(())
    }

    fn fix(&mut self, path: &str, values: &[Literal]) -> Result<(), String> {
        let wanted = self.members(path).count();
        if wanted > 0 && values.len() != 1 && values.len() != wanted {
            return Err(format!("it has {wanted} numbers, but {} were given", values.len()));
        }
        self.redraw(path, |at, number| values[at % values.len()].bits(number).map(Draw::Fixed))
    }

    fn redraw(
        &mut self,
        path: &str,
        draw: impl Fn(usize, Number) -> Result<Draw, String>,
    ) -> Result<(), String> {
        let members = self.members(path).enumerate();
        let new = members.map(|(at, (offset, number))| Ok((offset, number, draw(at, number)?)));
        let new: Vec<_> = new.collect::<Result<_, String>>()?;
        if new.is_empty() {
            return Err(self.no_such_member());
        }
        self.drawn.retain(|old| new.binary_search_by_key(&old.0, |new| new.0).is_err());
        self.drawn.extend(new);
        self.drawn.sort_by_key(|drawn| drawn.0);
        Ok(())
    }

    /// The offset and type of each number at or under `path`.
    fn members<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (usize, Number)> + 'a {
        let is_under = move |field: &Field| {
            let rest = field.path.strip_prefix(path);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let numbers = self.parameter.element.numbers().filter(move |(field, _)| is_under(field));
        numbers.map(|(field, offset)| (offset, field.number))
    }

    fn no_such_member(&self) -> String {
        let Parameter { name, element, .. } = &self.parameter;
        let named = element.fields.iter().filter(|field| !field.path.is_empty());
        let names: Vec<_> = named.take(40).map(|field| format!("`{name}{}`", field.path)).collect();
        if names.is_empty() {
            return "it has no members, or only clang can name them: list all its numbers".into();
        }
        format!("the members are {}", names.join(", "))
    }

    /// Its size, which may not fit in memory.
    pub fn bytes(&self) -> usize {
        self.length.saturating_mul(self.parameter.element.bytes)
    }

    /// Its values. Local memory has none.
    pub fn draw(&self, seed: u64) -> Vec<u8> {
        if self.parameter.space == Space::Local || self.bytes() == 0 {
            return Vec::new();
        }
        let mut bytes = vec![0; self.bytes()];
        for part in bytes.chunks_mut(self.given.len().max(1)).take_while(|_| !self.given.is_empty())
        {
            part.copy_from_slice(&self.given[..part.len()]);
        }
        for &(offset, number, draw) in &self.drawn {
            // Each number has its own stream, so that fixing one leaves the others as they were.
            let mut rng = Rng::with_seed(mixed([seed, offset as u64]));
            for element in bytes.chunks_exact_mut(self.parameter.element.bytes) {
                write(number, draw.bits(number, &mut rng), &mut element[offset..]);
            }
        }
        bytes
    }

    /// `n = 5`, for the value that was drawn.
    pub fn show(&self, value: &[u8]) -> String {
        let Parameter { name, element, .. } = &self.parameter;
        let numbers =
            element.numbers().map(|(field, at)| Literal::read(field.number, &value[at..]));
        format!("{name} = {}", listed(numbers))
    }

    pub fn info(&self) -> ArgumentInfo {
        let Parameter { name, type_name, space, is_const, .. } = self.parameter.clone();
        let qualifier = if is_const && space != Space::Constant { "const " } else { "" };
        ArgumentInfo {
            name,
            type_name: format!("{qualifier}{type_name}"),
            space,
            length: (space != Space::Private).then_some(self.length),
            values: self.origin.clone(),
        }
    }
}

/// A seed that depends on all of `parts`.
pub(super) fn mixed<const N: usize>(parts: [u64; N]) -> u64 {
    parts.into_iter().fold(0, |seed, part| Rng::with_seed(seed ^ part).u64(..))
}

fn random_in([low, high]: [Literal; 2]) -> String {
    format!("random in [{low}, {high})")
}

fn listed(numbers: impl Iterator<Item = Literal>) -> String {
    let mut shown: Vec<String> = numbers.take(SHOWN_NUMBERS + 1).map(String::from).collect();
    shown.iter_mut().skip(SHOWN_NUMBERS).for_each(|last| *last = "…".into());
    if let [only] = &shown[..] { only.clone() } else { format!("({})", shown.join(", ")) }
}

/// Whole elements that hold `values` in order.
fn encode(element: &Element, values: impl Iterator<Item = Literal>) -> Result<Vec<u8>, String> {
    let numbers: Vec<_> = element.numbers().collect();
    let (mut bytes, mut count) = (Vec::new(), 0usize);
    for (value, &(field, offset)) in values.zip(numbers.iter().cycle()) {
        let start = count / numbers.len() * element.bytes;
        bytes.resize(start + element.bytes, 0);
        write(field.number, value.bits(field.number)?, &mut bytes[start + offset..]);
        count += 1;
    }
    if !count.is_multiple_of(numbers.len()) {
        return Err(format!("{count} numbers do not fill elements of {} each", numbers.len()));
    }
    Ok(bytes)
}

/// Records are taken as they are, and plain numbers are converted.
fn read_elements(element: &Element, file: &Path) -> Result<Vec<u8>, String> {
    if let Some((size, records)) = npy::read_records(file).map_err(|error| error.to_string())? {
        let wanted = element.bytes;
        return (size == wanted).then_some(records).ok_or_else(|| {
            format!("its records have {size} bytes, but the kernel's have {wanted}, with padding")
        });
    }
    let mut array = npy::read(file).map_err(|error| error.to_string())?;
    array.dtype =
        array.dtype.element().map_or(array.dtype, |it| it.precision().unwrap_or(it).into());
    if is_laid_out_as(&array, element) {
        return Ok(array.bytes);
    }
    encode(element, array.numbers().into_iter().flatten().map(Literal::of))
}

/// Whether the bytes need no conversion. Rows of four are taken for vectors of three.
fn is_laid_out_as(array: &HostArray, element: &Element) -> bool {
    let (Some(scalar), [field]) = (array.dtype.as_scalar(), &element.fields[..]) else {
        return false;
    };
    let number = match scalar {
        Scalar::BFloat16 => return false,
        _ if scalar.is_float() => Number::Float(scalar.size()),
        _ if scalar.is_unsigned() => Number::Unsigned(scalar.size()),
        _ => Number::Signed(scalar.size()),
    };
    let fills = |count: usize| count * number.bytes() == element.bytes;
    let has_whole_rows = matches!(array.shape[..], [_, .., row] if fills(row));
    number == field.number
        && (fills(field.count) || has_whole_rows)
        && array.bytes.len().is_multiple_of(element.bytes)
}
