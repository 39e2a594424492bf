//! Loads users' rule packs. Each is compiled once: a hook cannot afford to parse hundreds of rules on every call.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::os::unix::fs::MetadataExt;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use foldhash::quality::FixedState;
use heimdall_guard_core::pack::{self, Pack};
use heimdall_guard_core::{Node, World, path};

use super::ConfigError;
use crate::storage;

const MOST_PACKS: usize = 1_000;
/// A shorter pack is as quick to compile as to fetch.
const WORTH_STORING: usize = 2 << 10;

/// Packs live until the program ends, so a process that rereads its config must not make them anew.
static LOADED: Mutex<BTreeMap<u64, &'static Pack>> = Mutex::new(BTreeMap::new());

pub(super) fn files_in(folder: &str, world: &World) -> Result<Vec<String>, ConfigError> {
    let real = world.resolve(folder);
    match world.disk().node(&real) {
        Node::Missing => return Ok(Vec::new()),
        Node::Folder if world.disk().node(&path::join(&real, "any")) != Node::Special => {}
        _ => return Err(ConfigError::new(folder, "it must be a folder that this user may read")),
    }
    let mut names = world
        .disk()
        .list(&real, MOST_PACKS)
        .ok_or_else(|| ConfigError::new(folder, format!("it has more than {MOST_PACKS} files")))?;
    // Editors leave hidden lock files beside what they edit.
    names.retain(|name| name.to_ascii_lowercase().ends_with(".toml") && !name.starts_with('.'));
    names.sort();
    Ok(names.iter().map(|name| path::join(folder, name)).collect())
}

/// The pack, named after its file, and a hash of its text.
pub(crate) fn load(file: &str, world: &World) -> Result<(&'static Pack, u64), ConfigError> {
    let text = world.disk().read(file).ok_or_else(|| ConfigError::unreadable(file))?;
    let text = text.trim_start_matches('\u{FEFF}');
    let name = path::name(file).rsplit_once('.').map_or(path::name(file), |(stem, _)| stem);
    let hash = FixedState::default().hash_one((name, text));
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pack) = loaded.get(&hash) {
        return Ok((pack, hash));
    }
    let bytes = compiled(file, text, hash, world).map_err(|error| ConfigError::in_pack(file, error))?;
    Ok((loaded.entry(hash).or_insert(Box::leak(Box::new(Pack::compiled(name.to_owned().leak(), bytes)))), hash))
}

fn compiled(file: &str, text: &str, hash: u64, world: &World) -> Result<&'static [u8], pack::PackError> {
    // The stored form is that of one build, and a world in memory has no place for it.
    let binary = env::current_exe()
        .ok()
        .filter(|binary| text.len() > WORTH_STORING && world.disk().node(&binary.to_string_lossy()) == Node::File);
    let Some(build) = binary
        .and_then(|binary| fs::metadata(binary).ok())
        .map(|found| (found.ino(), found.ctime(), found.ctime_nsec()))
    else {
        return Ok(pack::compile(text)?.leak());
    };
    let seal = |bytes: &[u8]| FixedState::default().hash_one((build, hash, bytes)).to_le_bytes();
    let store = storage::state_folder(world).join(format!("packs/{:016x}", FixedState::default().hash_one(file)));
    let mut stored = fs::read(&store).unwrap_or_default();
    if stored.split_last_chunk().is_some_and(|(bytes, found)| *found == seal(bytes)) {
        stored.truncate(stored.len() - size_of::<u64>());
        return Ok(stored.leak());
    }
    let bytes = pack::compile(text)?;
    // If it cannot be stored, the next call is only slower.
    _ = storage::replace(&store, &[bytes.as_slice(), &seal(&bytes)].concat());
    Ok(bytes.leak())
}
