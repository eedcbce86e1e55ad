//! What a kernel is made from: text, ready-made objects, or both.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    Expr, Name, Offset, Order, Rule, Settings, Source, Statement, SyncScope, Type, Variable,
};
use warpwright_poly::{Domain, Set};

/// The input of [`make_kernel`](crate::make_kernel).
#[derive(Clone, Debug)]
pub struct KernelSpec {
    /// The kernel's name.
    pub name: Name,
    /// The bounds of its loops.
    pub domains: Vec<TextOr<Domain>>,
    /// Its statements and rules. A block may open in one text and close in a later one.
    pub body: Vec<BodyItem>,
    /// Its arguments in calling order, and temporaries.
    pub data: Vec<DataItem>,
    /// What the caller promises of the parameters.
    pub assumptions: Option<TextOr<Set>>,
    /// Its options, target, index type and attachments.
    pub settings: Settings,
    /// The order of the arrays that are inferred or declared in the body.
    pub default_order: Order,
    /// Whether the array arguments that are inferred take their strides from the caller's arrays.
    pub default_strides_are_auto: bool,
    /// The offset of the array arguments that are inferred.
    pub default_offset: Offset,
    /// Whether each statement depends on the one before it.
    pub seq_dependencies: bool,
    /// Whether a dependency that matches no statement is refused, rather than dropped.
    pub check_dep_resolution: bool,
    /// Parameters and value arguments to replace by numbers.
    pub fixed_parameters: Vec<(Name, Expr)>,
    /// Words to replace in every text before it is read.
    pub defines: BTreeMap<String, String>,
    /// Each list asks for its loops to nest in that order, outermost first.
    pub priorities: Vec<Vec<Name>>,
    /// For these loops, how many first and last iterations get code of their own.
    pub slabs: Vec<(Name, (u32, u32))>,
    /// The version of the language that the kernel is written in; by default, the latest.
    pub lang_version: Option<(u32, u32)>,
}

/// Something that is given either as text or ready-made.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum TextOr<T> {
    Text(Arc<Source>),
    Value(T),
}

/// A part of a kernel's body.
#[derive(Clone, Debug)]
pub enum BodyItem {
    /// Any number of lines.
    Text(Arc<Source>),
    /// One statement.
    Statement(Box<Draft>),
    /// A substitution rule.
    Rule(Name, Rule),
}

/// An entry in the list of a kernel's variables.
#[derive(Clone, Debug)]
pub enum DataItem {
    /// An argument or a temporary. A name with commas declares one variable for each part.
    Variable(Box<Variable>),
    /// The place of an argument of which all else is inferred. It may have commas too.
    Name(Name),
    /// `...`: every name that is used and not declared becomes an argument, at the end.
    Rest,
}

/// A statement before it joins a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// The statement. The ids in `depends_on` and `no_sync_with` may be globs.
    pub statement: Statement,
    /// Whether the id is only a prefix, from which an unused one is to be made.
    pub id_is_prefix: bool,
    /// The temporaries that it declares, with their types if given.
    pub declares: Vec<(Name, Option<Type>)>,
    /// Match queries for more statements that it depends on.
    pub dependency_queries: Vec<String>,
    /// Match queries for more statements from which it needs no barrier.
    pub no_sync_queries: Vec<(String, SyncScope)>,
    /// Loops of which it gets its own copy, with the copy's name if given.
    pub duplicates: Vec<(Name, Option<Name>)>,
}

impl KernelSpec {
    /// A kernel written as text, with all arguments inferred.
    pub fn new(domains: &[&str], body: &str) -> KernelSpec {
        KernelSpec {
            domains: domains
                .iter()
                .map(|text| TextOr::Text(Source::new("domain", *text)))
                .collect(),
            body: vec![BodyItem::Text(Source::new("instructions", body))],
            ..KernelSpec::default()
        }
    }
}

/// An empty kernel called `loopy_kernel`, whose `data` is `...`.
impl Default for KernelSpec {
    fn default() -> KernelSpec {
        KernelSpec {
            name: Name::new("loopy_kernel"),
            domains: Vec::new(),
            body: Vec::new(),
            data: vec![DataItem::Rest],
            assumptions: None,
            settings: Settings::default(),
            default_order: Order::C,
            default_strides_are_auto: false,
            default_offset: Offset::At(Expr::Int(0)),
            seq_dependencies: false,
            check_dep_resolution: true,
            fixed_parameters: Vec::new(),
            defines: BTreeMap::new(),
            priorities: Vec::new(),
            slabs: Vec::new(),
            lang_version: None,
        }
    }
}

impl From<Statement> for Draft {
    fn from(statement: Statement) -> Draft {
        Draft {
            statement,
            id_is_prefix: false,
            declares: Vec::new(),
            dependency_queries: Vec::new(),
            no_sync_queries: Vec::new(),
            duplicates: Vec::new(),
        }
    }
}

impl From<Draft> for BodyItem {
    fn from(draft: Draft) -> BodyItem {
        BodyItem::Statement(Box::new(draft))
    }
}

impl From<Variable> for DataItem {
    fn from(variable: Variable) -> DataItem {
        DataItem::Variable(Box::new(variable))
    }
}
