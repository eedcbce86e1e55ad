//! Interned identifiers.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An interned identifier: one word, compared by address.
///
/// Order and hash follow the text alone, so no result depends on which names a process met first.
#[derive(Clone, Copy)]
pub struct Name(&'static Entry);

#[derive(Clone, Copy, Default)]
struct Entry {
    /// The first eight bytes, big-endian: it decides most comparisons.
    prefix: u64,
    hash: u64,
    text: &'static str,
}

/// Entries lie side by side, in blocks of this many, so that a large kernel's names stay in cache.
const BLOCK: usize = 512;

#[derive(Default)]
struct Table {
    names: FxHashMap<&'static str, Name>,
    unused: std::slice::IterMut<'static, Entry>,
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

impl Table {
    fn store(&mut self, entry: Entry) -> &'static Entry {
        loop {
            if let Some(place) = self.unused.next() {
                *place = entry;
                return place;
            }
            self.unused = vec![Entry::default(); BLOCK].leak().iter_mut();
        }
    }
}

impl Name {
    /// The one name with this text.
    pub fn new(text: &str) -> Name {
        let mut table = TABLE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&name) = table.names.get(text) {
            return name;
        }
        let text: &'static str = Box::leak(text.into());
        let mut prefix = [0; 8];
        let length = text.len().min(8);
        prefix[..length].copy_from_slice(&text.as_bytes()[..length]);
        let hash = FxBuildHasher.hash_one(text);
        let name = Name(table.store(Entry { prefix: u64::from_be_bytes(prefix), hash, text }));
        table.names.insert(text, name);
        name
    }

    /// A number that follows from the text, and that other names seldom share.
    #[inline]
    pub(crate) fn fingerprint(self) -> i64 {
        self.0.hash as i64
    }

    /// The text.
    #[inline]
    pub fn as_str(self) -> &'static str {
        self.0.text
    }
}

impl PartialEq for Name {
    #[inline]
    fn eq(&self, other: &Name) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Name {}

impl Ord for Name {
    #[inline]
    fn cmp(&self, other: &Name) -> Ordering {
        if self == other {
            return Ordering::Equal;
        }
        self.0.prefix.cmp(&other.0.prefix).then_with(|| self.0.text.cmp(other.0.text))
    }
}

impl PartialOrd for Name {
    #[inline]
    fn partial_cmp(&self, other: &Name) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Name {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Deref for Name {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.0.text
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Name {
        Name::new(text)
    }
}

impl From<String> for Name {
    fn from(text: String) -> Name {
        Name::new(&text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.text)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.text)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.text)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Name, D::Error> {
        String::deserialize(deserializer).map(Name::from)
    }
}
