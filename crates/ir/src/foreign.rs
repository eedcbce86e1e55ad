//! What users attach to a kernel from outside: tags, functions, symbols and preambles.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::matching::Matcher;
use crate::{AddressSpace, Diagnostic, Expr, Kernel, Name, Result, Statement, Target, Type};

/// A user's object. We compare, print and store it, and call the hooks that it offers.
pub trait ForeignValue: Any + fmt::Display + Send + Sync {
    /// Whether it equals `other`.
    fn equals(&self, other: &dyn ForeignValue) -> bool;

    /// Bytes from which the [reader](Foreign::set_reader) makes an equal object.
    fn to_bytes(&self) -> Result<Vec<u8>>;

    /// The object as a function that kernels may call.
    fn as_function(&self) -> Option<&dyn Function> {
        None
    }

    /// The object as a query on statements.
    fn as_matcher(&self) -> Option<&dyn Matcher> {
        None
    }

    /// The object as the operation of a reduction.
    fn as_reduction(&self) -> Option<&dyn UserReduction> {
        None
    }

    /// The object as a source of named constants.
    fn as_symbol_mangler(&self) -> Option<&dyn SymbolMangler> {
        None
    }

    /// The object as a source of text to put before the kernel.
    fn as_preamble_generator(&self) -> Option<&dyn PreambleGenerator> {
        None
    }
}

/// A function that the user implements in the target's language.
pub trait Function {
    /// How to call it with arguments of these types, or `None` if it does not take them.
    fn specialize(
        &self,
        kernel: &Kernel,
        target: Target,
        arguments: &[Type],
    ) -> Result<Option<Signature>>;

    /// Whether it [spells](Function::spell_call) all its calls, and not only those on sub-arrays.
    fn spells_calls(&self) -> bool {
        false
    }

    /// How the call `statement` is written. `operands` describes its arguments, then its assignees.
    fn spell_call(
        &self,
        _: &Kernel,
        statement: &Statement,
        _operands: &[Operand],
    ) -> Result<Spelling> {
        Err(Diagnostic::bug(format!("the function in `{}` does not spell its calls", statement.id)))
    }
}

/// An argument or an assignee of a call.
#[derive(Clone, Debug)]
pub struct Operand {
    /// Its type, or that of its elements.
    pub ty: Type,
    /// For a sub-array: where it lives, and the length and the stride of each axis.
    pub array: Option<(AddressSpace, Vec<(Expr, Expr)>)>,
}

/// A call in the target's language.
#[derive(Clone, Debug)]
pub struct Spelling {
    /// The call. Among its arguments, a sub-array or `&(element)` is a pointer, and a name that the
    /// kernel does not declare is the target's.
    pub call: Expr,
    /// Whether its value is stored in the first assignee.
    pub returns_first: bool,
    /// The text that declares or defines the function.
    pub preambles: Vec<Preamble>,
}

/// A user's function, for one list of argument types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The name that the kernel calls.
    pub name: Name,
    /// The name in generated code.
    pub name_in_target: Name,
    /// The types to which the arguments convert.
    pub arguments: Vec<Type>,
    /// The first result is returned; the others are written through trailing pointers.
    pub results: Vec<Type>,
    /// The text that declares or defines it.
    pub preambles: Vec<Preamble>,
}

/// An associative and commutative operation on tuples. `types` has an entry for each member.
pub trait UserReduction {
    /// The tuple that changes nothing.
    fn neutral(&self, types: &[Option<Type>]) -> Result<Vec<Expr>>;

    /// The operation on two tuples: an expression for each member, or one call that gives them all.
    fn combine(&self, types: &[Option<Type>], left: &[Expr], right: &[Expr]) -> Result<Vec<Expr>>;
}

/// Gives meaning to names that the kernel does not declare.
pub trait SymbolMangler {
    /// What `name` stands for, if this mangler knows it.
    fn symbol(&self, kernel: &Kernel, name: Name) -> Result<Option<Symbol>>;
}

/// A value that the target's language knows by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Its type.
    pub ty: Type,
    /// Its spelling in generated code.
    pub text: Name,
}

/// Supplies text to put before the kernel.
pub trait PreambleGenerator {
    /// The preambles for a kernel that uses these types and functions.
    fn preambles(
        &self,
        kernel: &Kernel,
        types: &[Type],
        functions: &[Signature],
    ) -> Result<Vec<Preamble>>;
}

/// Text before the kernel. Preambles are sorted by key, and each key is printed once.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Preamble {
    /// Its place among the others.
    pub key: String,
    /// The text, in the target's language.
    pub code: String,
}

/// A shared handle on a [`ForeignValue`].
#[derive(Clone)]
pub struct Foreign(Arc<dyn ForeignValue>);

type Reader = fn(&[u8]) -> Result<Foreign>;

static READER: OnceLock<Reader> = OnceLock::new();

impl Foreign {
    /// Wraps `value`.
    pub fn new(value: impl ForeignValue) -> Foreign {
        Foreign(Arc::new(value))
    }

    /// The wrapped value, if it is a `T`.
    pub fn downcast<T: ForeignValue>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// Names the inverse of [`ForeignValue::to_bytes`]. The first call in a process holds.
    pub fn set_reader(reader: Reader) {
        READER.get_or_init(|| reader);
    }
}

impl Deref for Foreign {
    type Target = dyn ForeignValue;

    fn deref(&self) -> &dyn ForeignValue {
        &*self.0
    }
}

impl PartialEq for Foreign {
    fn eq(&self, other: &Foreign) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.equals(&*other.0)
    }
}

impl Eq for Foreign {}

/// All foreign values hash alike: only their owner knows which are equal.
impl Hash for Foreign {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Foreign {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_bytes().map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Foreign {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Foreign, D::Error> {
        let reader = READER
            .get()
            .ok_or_else(|| de::Error::custom("only Python can read a Python object"))?;
        reader(&Vec::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// A label on a statement, loop, array, access or kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Tag {
    /// A word, which `tag:` in a match finds.
    Word(Name),
    /// On a statement: its stores bypass the cache.
    StreamingStore,
    /// An object of the user's.
    Foreign(Foreign),
}

/// A set of tags.
#[derive(Clone, Debug, Default, Eq, Serialize, Deserialize)]
pub struct Tags(Vec<Tag>);

impl Tags {
    /// Adds `tag`, unless it is there.
    pub fn insert(&mut self, tag: Tag) {
        if !self.0.contains(&tag) {
            self.0.push(tag);
        }
    }

    /// The tags that are words.
    pub fn words(&self) -> impl Iterator<Item = Name> {
        self.0.iter().filter_map(|tag| if let Tag::Word(word) = tag { Some(*word) } else { None })
    }
}

impl Deref for Tags {
    type Target = [Tag];

    fn deref(&self) -> &[Tag] {
        &self.0
    }
}

impl FromIterator<Tag> for Tags {
    fn from_iter<I: IntoIterator<Item = Tag>>(tags: I) -> Tags {
        let mut set = Tags::default();
        tags.into_iter().for_each(|tag| set.insert(tag));
        set
    }
}

impl PartialEq for Tags {
    fn eq(&self, other: &Tags) -> bool {
        self.len() == other.len() && self.iter().all(|tag| other.contains(tag))
    }
}

impl Hash for Tags {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.len());
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Tag::Word(word) => word.fmt(f),
            Tag::StreamingStore => f.write_str("!streaming_store"),
            Tag::Foreign(value) => value.0.fmt(f),
        }
    }
}
