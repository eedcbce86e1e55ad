//! What a kernel takes: its parameters, and the numbers that make up their types.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A kernel's name and parameters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// Its name.
    pub kernel: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// Its `reqd_work_group_size`.
    pub required_group: Option<[u64; 3]>,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type as the source spells it, without qualifiers.
    pub type_name: String,
    /// Where it points. A private parameter is passed by value.
    pub space: Space,
    /// Whether it points to `const`.
    pub is_const: bool,
    /// The value, or what it points to.
    pub element: Element,
}

/// OpenCL's address spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
}

/// A type's layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    /// Its size, with padding.
    pub bytes: usize,
    /// Its numbers in order. A union has those of its first member.
    pub fields: Vec<Field>,
}

/// Adjacent numbers of one type: a scalar, or the lanes of a vector, or an array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// What follows the parameter's name to reach it, as in `.size.x`. Empty if it is not known.
    pub path: String,
    /// The first number's offset, in bytes.
    pub offset: usize,
    /// The type of each number.
    pub number: Number,
    /// How many there are.
    pub count: usize,
}

/// A scalar type, with its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Number {
    Bool,
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

const SCALARS: [(&str, Number); 12] = [
    ("bool", Number::Bool),
    ("char", Number::Signed(1)),
    ("short", Number::Signed(2)),
    ("int", Number::Signed(4)),
    ("long", Number::Signed(8)),
    ("uchar", Number::Unsigned(1)),
    ("ushort", Number::Unsigned(2)),
    ("uint", Number::Unsigned(4)),
    ("ulong", Number::Unsigned(8)),
    ("half", Number::Float(2)),
    ("float", Number::Float(4)),
    ("double", Number::Float(8)),
];

impl Number {
    /// Its size.
    pub fn bytes(self) -> usize {
        match self {
            Number::Bool => 1,
            Number::Signed(bytes) | Number::Unsigned(bytes) | Number::Float(bytes) => bytes,
        }
    }

    /// Its name in OpenCL C, if it has one.
    pub fn name(self) -> Option<&'static str> {
        SCALARS.iter().find(|scalar| scalar.1 == self).map(|scalar| scalar.0)
    }
}

impl Element {
    /// A scalar or a vector. One of three lanes takes the room of four.
    pub fn of(number: Number, lanes: usize) -> Element {
        let field = Field { path: String::new(), offset: 0, number, count: lanes };
        Element { bytes: number.bytes() * lanes.next_power_of_two(), fields: vec![field] }
    }

    /// The built-in type with this name, such as `float4`. `void` is taken for bytes.
    pub fn built_in(name: &str) -> Option<Element> {
        let name = name.replace("unsigned ", "u");
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let lanes = match &name[scalar.len()..] {
            "" => 1,
            lanes => lanes.parse().ok().filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))?,
        };
        let scalar = if name == "void" { "uchar" } else { scalar };
        SCALARS.iter().find(|known| known.0 == scalar).map(|known| Element::of(known.1, lanes))
    }

    /// The offset and type of each of its numbers.
    pub fn numbers(&self) -> impl Iterator<Item = (&Field, usize)> {
        self.fields.iter().flat_map(|field| {
            (0..field.count).map(move |lane| (field, field.offset + lane * field.number.bytes()))
        })
    }

    /// Whether its numbers are of real types, and lie inside it.
    pub(crate) fn is_valid(&self) -> bool {
        self.fields.iter().all(|Field { offset, number, count, .. }| {
            number.name().is_some()
                && offset.saturating_add(count.saturating_mul(number.bytes())) <= self.bytes
        })
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Space::Private => "private",
            Space::Global => "global",
            Space::Constant => "constant",
            Space::Local => "local",
        })
    }
}
