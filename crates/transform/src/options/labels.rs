//! Tags as options.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use warpwright_ir::{Diagnostic, Foreign, LoopTag, Result, Tag};

use super::OneOrMany;

/// Text, or an object of the user's in the stored form of [`Tag::Foreign`].
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected text, or an object that stands for it")]
pub(super) enum TextOrObject {
    Text(String),
    Object {
        #[serde(rename = "Foreign")]
        object: Foreign,
    },
}

/// A tag for a statement or an array: a word, `!streaming_store` or a user's object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "TextOrObject", into = "TextOrObject")]
pub struct Label(pub Tag);

impl From<&str> for Label {
    fn from(text: &str) -> Label {
        Label(if text == "!streaming_store" { Tag::StreamingStore } else { Tag::Word(text.into()) })
    }
}

impl From<TextOrObject> for Label {
    fn from(given: TextOrObject) -> Label {
        match given {
            TextOrObject::Text(text) => text.as_str().into(),
            TextOrObject::Object { object } => Label(Tag::Foreign(object)),
        }
    }
}

impl From<Label> for TextOrObject {
    fn from(label: Label) -> TextOrObject {
        match label.0 {
            Tag::Foreign(object) => TextOrObject::Object { object },
            tag => TextOrObject::Text(tag.to_string()),
        }
    }
}

/// A tag for a loop.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "TextOrObject", into = "TextOrObject")]
pub enum LoopLabel {
    /// How the loop runs.
    Run(LoopTag),
    /// An object of the user's.
    User(Foreign),
}

/// The tags for one loop: none, one or a list. Where leaving the option out differs from giving
/// no tag, use `Option<LoopLabels>`; the empty list then says "no tag".
pub type LoopLabels = OneOrMany<LoopLabel>;

impl From<LoopTag> for LoopLabels {
    fn from(tag: LoopTag) -> LoopLabels {
        LoopLabel::Run(tag).into()
    }
}

impl FromStr for LoopLabels {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<LoopLabels> {
        text.parse::<LoopTag>().map(Into::into)
    }
}

impl TryFrom<TextOrObject> for LoopLabel {
    type Error = Diagnostic;

    fn try_from(given: TextOrObject) -> Result<LoopLabel> {
        match given {
            TextOrObject::Text(text) => text.parse().map(LoopLabel::Run),
            TextOrObject::Object { object } => Ok(LoopLabel::User(object)),
        }
    }
}

impl From<LoopLabel> for TextOrObject {
    fn from(label: LoopLabel) -> TextOrObject {
        match label {
            LoopLabel::Run(tag) => TextOrObject::Text(tag.to_string()),
            LoopLabel::User(object) => TextOrObject::Object { object },
        }
    }
}
