//! The disk cache of compiled binaries.
//!
//! An entry is a checksum of its key and contents, then the contents. It is written under another name
//! and renamed, so readers need no locks, and whatever is damaged reads as missing. Failures to write
//! are ignored: they only cost a compilation.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{cmp, env};

use super::source::setting;

const DEFAULT_MEGABYTES: u64 = 512;
/// Entries are spread by the first digit of their key, so that trimming lists a part of them only.
const SHARDS: u64 = 16;
const PLAIN_EXTENSION: &str = "cl";

/// What [`remember`] stored under `key`, unless the cache is off or has dropped it.
pub fn recall(key: &str) -> Option<Vec<u8>> {
    Cache::from_environment()?.read(&Key::of([key]))
}

/// Keeps something that was costly to find out, such as a measurement, beside the binaries.
pub fn remember(key: &str, contents: &[u8]) {
    if let Some(cache) = Cache::from_environment() {
        cache.write(&Key::of([key]), contents);
    }
}

/// Keeps source text as a plain file that other programs can read, and returns its path.
pub fn remember_file(key: &str, contents: &[u8]) -> Option<PathBuf> {
    let (cache, key) = (Cache::from_environment()?, Key::of([key]));
    let path = cache.plain_file(&key);
    cache.try_write(&path, contents).ok()?;
    cache.write(&key, blake3::hash(contents).as_bytes());
    path.is_file().then_some(path)
}

/// The path and contents of what [`remember_file`] kept, unless it has been changed or dropped.
pub fn recall_file(key: &str) -> Option<(PathBuf, Vec<u8>)> {
    let (cache, key) = (Cache::from_environment()?, Key::of([key]));
    let path = cache.plain_file(&key);
    let (hash, contents) = (cache.read(&key)?, fs::read(&path).ok()?);
    let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
    (hash == blake3::hash(&contents).as_bytes()).then_some((path, contents))
}

/// Removes all that [`remember_file`] kept.
pub fn forget_files() {
    let Some(cache) = Cache::from_environment() else { return };
    let list =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    for path in list(cache.folder).flat_map(list) {
        if path.extension().is_some_and(|extension| extension == PLAIN_EXTENSION) {
            let _ = fs::remove_file(path);
        }
    }
}

/// A hash of everything that decides a binary.
pub(super) struct Key(blake3::Hash);

impl Key {
    pub(super) fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
        }
        Self(hasher.finalize())
    }

    pub(super) fn hex(&self) -> String {
        self.0.to_hex().to_string()
    }

    fn checksum(&self, contents: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), contents)
    }
}

/// A folder that only this user can read and write.
pub(super) struct Cache {
    folder: PathBuf,
    max_bytes: u64,
}

impl Cache {
    /// The cache that the settings name, unless it is turned off or not private.
    pub(super) fn from_environment() -> Option<Self> {
        if setting("WARPWRIGHT_NO_CACHE").is_some_and(|value| value != "0") {
            return None;
        }
        let root = setting("WARPWRIGHT_CACHE_DIR").map(PathBuf::from).or_else(|| {
            let caches = setting("XDG_CACHE_HOME").map(PathBuf::from);
            Some(caches.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("warpwright"))
        })?;
        let megabytes = setting("WARPWRIGHT_CACHE_MB").and_then(|value| value.parse().ok());
        Self::open(&root, megabytes.unwrap_or(DEFAULT_MEGABYTES).saturating_mul(1 << 20))
    }

    fn open(root: &Path, max_bytes: u64) -> Option<Self> {
        let folder = root.join(format!("binaries-{}", user()));
        make_private_folder(&folder).ok()?;
        let found = fs::symlink_metadata(&folder).ok()?;
        (found.is_dir() && found.uid() == user() && found.mode() & 0o077 == 0)
            .then_some(Self { folder, max_bytes })
    }

    pub(super) fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.shard(key).join(key.hex())).ok()?;
        if file.metadata().ok()?.uid() != user() {
            return None;
        }
        let (mut checksum, mut contents) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut contents)).ok()?;
        // Marks it as recently used, which a read-only cache does not allow.
        let _ = file.set_modified(SystemTime::now());
        (key.checksum(&contents) == checksum).then_some(contents)
    }

    pub(super) fn write(&self, key: &Key, contents: &[u8]) {
        let entry = [&key.checksum(contents).as_bytes()[..], contents].concat();
        let _ = self.try_write(&self.shard(key).join(key.hex()), &entry);
    }

    fn try_write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let room = (self.max_bytes / SHARDS).checked_sub(contents.len() as u64);
        let (Some(shard), Some(room)) = (path.parent(), room) else { return Ok(()) };
        make_private_folder(shard)?;
        trim(shard, room)?;
        let mut file = tempfile::NamedTempFile::new_in(shard)?;
        file.write_all(contents)?;
        file.persist(path)?;
        Ok(())
    }

    fn plain_file(&self, key: &Key) -> PathBuf {
        self.shard(key).join(key.hex()).with_extension(PLAIN_EXTENSION)
    }

    fn shard(&self, key: &Key) -> PathBuf {
        self.folder.join(&key.hex()[..1])
    }
}

/// Keeps the most recently used files that fit in `max_bytes`. What a killed writer left ages out too.
fn trim(shard: &Path, max_bytes: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let found = entry.metadata().ok()?;
        Some((found.modified().ok()?, found.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(shard)?.filter_map(describe).collect();
    files.sort_by_key(|&(used, ..)| cmp::Reverse(used));
    let mut total = 0;
    for (_, bytes, path) in files {
        total += bytes;
        if total > max_bytes {
            // Another process may have removed it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn user() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn cache_of(max_bytes: u64) -> (tempfile::TempDir, Cache) {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::open(root.path(), max_bytes).unwrap();
        (root, cache)
    }

    fn entry(cache: &Cache, key: &Key) -> PathBuf {
        cache.shard(key).join(key.hex())
    }

    #[test]
    fn keys_keep_their_parts_apart() {
        assert_ne!(Key::of(["ab", "c"]).hex(), Key::of(["a", "bc"]).hex());
    }

    #[test]
    fn a_damaged_entry_reads_as_missing() {
        let (_root, cache) = cache_of(1 << 20);
        let key = Key::of(["one"]);
        cache.write(&key, b"binary");
        assert_eq!(cache.read(&key).unwrap(), b"binary");
        let whole = fs::read(entry(&cache, &key)).unwrap();
        for place in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[place] ^= 1;
            for damaged in [&whole[..place], &flipped] {
                fs::write(entry(&cache, &key), damaged).unwrap();
                assert_eq!(cache.read(&key), None);
            }
        }
    }

    #[test]
    fn an_entry_under_another_name_reads_as_missing() {
        let (_root, cache) = cache_of(1 << 20);
        let (one, two) = (Key::of(["one"]), Key::of(["two"]));
        cache.write(&one, b"first");
        cache.write(&two, b"second");
        fs::copy(entry(&cache, &one), entry(&cache, &two)).unwrap();
        assert_eq!(cache.read(&two), None);
    }

    #[test]
    fn the_size_is_bounded_and_the_newest_entry_stays() {
        let (_root, cache) = cache_of(64 << 10);
        for number in 0..300 {
            let key = Key::of([number.to_string().as_str()]);
            cache.write(&key, &[7; 1000]);
            assert!(cache.read(&key).is_some());
        }
        let files = fs::read_dir(&cache.folder)
            .unwrap()
            .flat_map(|shard| fs::read_dir(shard.unwrap().path()).unwrap());
        assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() <= 64 << 10);
    }

    #[test]
    fn what_a_killed_writer_left_makes_room() {
        let (_root, cache) = cache_of(64 << 10);
        let key = Key::of(["one"]);
        let left = cache.shard(&key).join(".tmp-of-a-killed-writer");
        make_private_folder(&cache.shard(&key)).unwrap();
        fs::write(&left, [0; 4000]).unwrap();
        cache.write(&key, &[7; 1000]);
        assert_eq!(cache.read(&key).unwrap(), [7; 1000]);
        assert!(!left.exists());
    }

    /// A limit on the size of files fails a write halfway, as a full disk does. It holds for a whole
    /// process, so the test runs itself in another.
    #[test]
    fn a_write_that_runs_out_of_room_leaves_nothing() {
        const LIMITED: &str = "WARPWRIGHT_TEST_LIMITED";
        if env::var_os(LIMITED).is_none() {
            let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" runs_out_of_room";
            let mut shell = std::process::Command::new("sh");
            let ran = shell.args(["-c", script]).arg(env::current_exe().unwrap()).env(LIMITED, "1");
            let printed = String::from_utf8(ran.output().unwrap().stdout).unwrap();
            return assert!(printed.contains("ok. 1 passed"), "{printed}");
        }
        let (_root, cache) = cache_of(16 << 20);
        let key = Key::of(["one"]);
        cache.write(&key, b"small");
        cache.write(&key, &[7; 100_000]);
        assert_eq!(cache.read(&key).unwrap(), b"small");
        assert_eq!(fs::read_dir(cache.shard(&key)).unwrap().count(), 1);
    }

    #[test]
    fn a_folder_that_others_can_write_is_not_used() {
        let (root, cache) = cache_of(1 << 20);
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Cache::open(root.path(), 1 << 20).is_none());
    }
}
