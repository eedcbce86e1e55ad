//! Queries as options.

use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, de};
use warpwright_ir::matching::{Match, StackMatch, StackPart};
use warpwright_ir::{Diagnostic, Result};

use super::labels::TextOrObject;

/// Selects statements. The default selects all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "TextOrObject", into = "TextOrObject")]
pub struct Query(pub Match);

/// Selects statements, and uses of rules in them. The default selects all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "TextOrObject", into = "TextOrObject")]
pub struct Within(pub StackMatch);

/// Reads a query, or the id of one statement.
pub(crate) fn id_or_query<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Query, D::Error> {
    let is_id = |text: &str| !["", "all"].contains(&text) && !text.contains([':', '(', ' ']);
    match TextOrObject::deserialize(deserializer)? {
        TextOrObject::Text(text) if is_id(&text) => Ok(Query(Match::id(text.into()))),
        given => given.try_into().map_err(de::Error::custom),
    }
}

impl Deref for Query {
    type Target = Match;

    fn deref(&self) -> &Match {
        &self.0
    }
}

impl Deref for Within {
    type Target = StackMatch;

    fn deref(&self) -> &StackMatch {
        &self.0
    }
}

impl FromStr for Query {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Query> {
        text.parse().map(Query)
    }
}

impl FromStr for Within {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Within> {
        text.parse().map(Within)
    }
}

impl TryFrom<TextOrObject> for Query {
    type Error = Diagnostic;

    fn try_from(given: TextOrObject) -> Result<Query> {
        match given {
            TextOrObject::Text(text) => text.parse(),
            TextOrObject::Object { object } => Ok(Query(Match::Callback(object))),
        }
    }
}

impl TryFrom<TextOrObject> for Within {
    type Error = Diagnostic;

    fn try_from(given: TextOrObject) -> Result<Within> {
        match given {
            TextOrObject::Text(text) => text.parse(),
            TextOrObject::Object { object } => {
                Ok(Within(StackMatch { parts: vec![StackPart::Callback(object)] }))
            }
        }
    }
}

impl From<Query> for TextOrObject {
    fn from(query: Query) -> TextOrObject {
        match query.0 {
            Match::Callback(object) => TextOrObject::Object { object },
            query => TextOrObject::Text(query.to_string()),
        }
    }
}

impl From<Within> for TextOrObject {
    fn from(within: Within) -> TextOrObject {
        match &within.parts[..] {
            [StackPart::Callback(object)] => TextOrObject::Object { object: object.clone() },
            _ => TextOrObject::Text(within.to_string()),
        }
    }
}
