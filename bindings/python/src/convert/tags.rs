//! Tags on statements, arrays, accesses and loops.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyFrozenSet, PyString};
use warpwright_ir::{Diagnostic, Loop, LoopTag, Tag, Tags};

use super::{Object, map_items, to_name};
use crate::error::Result;
use crate::foreign::{object_of, to_foreign};
use crate::imports::imported;

const TAGS: &str = "warpwright.tags";

/// Reads a word, one of our tag classes, or any object of the user's.
pub fn to_tag(value: &Object<'_>) -> Result<Tag> {
    let py = value.py();
    if value.is_instance_of::<PyString>() {
        let word = to_name(value)?;
        Ok(if &*word == "!streaming_store" { Tag::StreamingStore } else { Tag::Word(word) })
    } else if value.is_instance(imported!(py, TAGS, "LegacyStringInstructionTag")?)? {
        to_tag(&value.getattr("value")?)
    } else if value.is_instance(imported!(py, TAGS, "UseStreamingStoreTag")?)? {
        Ok(Tag::StreamingStore)
    } else {
        Ok(Tag::Foreign(to_foreign(value)))
    }
}

/// Reads one tag, or an iterable of them.
pub fn to_tags(value: &Object<'_>) -> Result<Tags> {
    let mut tags: Vec<Tag> = map_items(&listed(value)?, to_tag)?;
    // A set's order differs between processes, and a stable digest must not.
    tags.sort_by_cached_key(Tag::to_string);
    Ok(tags.into_iter().collect())
}

fn listed<'py>(value: &Object<'py>) -> Result<Object<'py>> {
    let is_list =
        value.is_none() || !value.is_instance_of::<PyString>() && value.hasattr("__iter__")?;
    if is_list { Ok(value.clone()) } else { super::object(value.py(), (value,)) }
}

/// A frozenset of tag objects.
pub fn from_tags<'py>(py: Python<'py>, tags: &[Tag]) -> Result<Object<'py>> {
    Ok(PyFrozenSet::new(py, tag_objects(py, tags)?)?.into_any())
}

fn tag_objects<'py>(py: Python<'py>, tags: &[Tag]) -> Result<Vec<Object<'py>>> {
    let convert = |tag: &Tag| -> Result<_> {
        Ok(match tag {
            Tag::Word(word) => {
                imported!(py, TAGS, "LegacyStringInstructionTag")?.call1((word.as_str(),))?
            }
            Tag::StreamingStore => imported!(py, TAGS, "UseStreamingStoreTag")?.call0()?,
            Tag::Foreign(foreign) => {
                object_of(py, foreign).ok_or_else(|| Diagnostic::bug("a tag is not Python's"))?
            }
        })
    };
    tags.iter().map(convert).collect()
}

/// Reads the tags of an `Iname` into `entry`.
pub fn to_loop(tags: &Object<'_>, entry: &mut Loop) -> Result<()> {
    let implementation = imported!(tags.py(), TAGS, "InameImplementationTag")?;
    let mut labels = Vec::new();
    entry.tag = None;
    for tag in tags.try_iter()? {
        let tag = tag?;
        if !tag.is_instance(implementation)? {
            labels.push(tag);
        } else if let Some(other) = entry.tag.replace(tag.str()?.to_str()?.parse::<LoopTag>()?) {
            let message = format!("a loop cannot be tagged both `{other}` and `{tag}`");
            return Err(Diagnostic::error(message).into());
        }
    }
    entry.tags = to_tags(&super::object(tags.py(), labels)?)?;
    Ok(())
}

/// The tags of an `Iname`: how the loop runs, and the user's labels.
pub fn from_loop<'py>(py: Python<'py>, entry: Option<&Loop>) -> Result<Object<'py>> {
    let mut tags = tag_objects(py, entry.map_or(&[], |entry| &entry.tags))?;
    if let Some(tag) = entry.and_then(|entry| entry.tag) {
        tags.push(from_loop_tag(py, tag)?);
    }
    Ok(PyFrozenSet::new(py, tags)?.into_any())
}

/// The object for a way to run a loop. Each is made once.
pub fn from_loop_tag(py: Python<'_>, tag: LoopTag) -> Result<Object<'_>> {
    static KNOWN: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let known = KNOWN.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
    let text = PyString::new(py, &tag.to_string());
    if let Some(object) = known.get_item(&text)? {
        return Ok(object);
    }
    let object = imported!(py, TAGS, "parse_tag")?.call1((&text,))?;
    known.set_item(text, &object)?;
    Ok(object)
}
