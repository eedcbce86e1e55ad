//! The keys of a kernel file.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;
use warpwright_ir::{AddressSpace, Name, Target};
use warpwright_transform::Step;

use super::space::Space;

pub(super) type Text = Spanned<String>;

/// Read first and alone, so that a later format is refused for its version and not for its keys.
#[derive(Deserialize)]
pub(super) struct Version {
    pub version: Option<Spanned<i64>>,
}

/// A file, or one of its `functions`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Description {
    #[serde(rename = "version")]
    _version: Option<i64>,
    pub name: Option<Name>,
    pub domains: Vec<Text>,
    pub body: Text,
    pub assumptions: Option<Text>,
    #[serde(default)]
    pub dtypes: BTreeMap<Text, Text>,
    #[serde(default)]
    pub args: Vec<Argument>,
    #[serde(default)]
    pub seq_dependencies: bool,
    #[serde(default)]
    pub silenced_warnings: Vec<String>,
    pub index_dtype: Option<Text>,
    pub target: Option<Target>,
    #[serde(default)]
    pub functions: Vec<Spanned<Description>>,
    #[serde(default)]
    pub steps: Vec<Spanned<Step>>,
    #[serde(default)]
    pub sizes: BTreeMap<Text, i64>,
    #[serde(default)]
    pub auto_schedule: bool,
    pub tune: Option<Spanned<Space>>,
}

/// A declared argument or temporary.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Argument {
    pub name: Text,
    #[serde(default)]
    pub kind: Kind,
    pub dtype: Option<Text>,
    pub shape: Option<Text>,
    pub dim_tags: Option<Text>,
    pub address_space: Option<AddressSpace>,
    pub is_input: Option<bool>,
    pub is_output: Option<bool>,
    #[serde(default)]
    pub for_atomic: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    #[default]
    Array,
    Constant,
    Image,
    Value,
    Temporary,
}
