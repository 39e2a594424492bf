use std::fmt::Debug;
use std::fs;
use std::io::{ErrorKind, Read};
use std::sync::Arc;

use crate::limits;

/// What a path is, without following a symbolic link at its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    /// Nothing.
    Missing,
    /// A folder.
    Folder,
    /// A symbolic link, with its target.
    Link(Arc<str>),
    /// A regular file.
    File,
    /// A device, a pipe, a socket, or whatever is in a folder that may not be entered.
    Special,
}

/// A read-only file system. Paths are absolute.
pub trait Disk: Debug + Send + Sync {
    /// What is at `path`.
    fn node(&self, path: &str) -> Node;

    /// The names in a folder, or `None` if there are more than `most`. What cannot be listed is empty.
    fn list(&self, folder: &str, most: usize) -> Option<Vec<String>>;

    /// The text of a regular file that is no larger than a command may be, and is not a compiled program.
    fn read(&self, file: &str) -> Option<String>;
}

/// This machine's file system.
#[derive(Clone, Copy, Debug)]
pub struct RealDisk;

impl Disk for RealDisk {
    fn node(&self, path: &str) -> Node {
        match fs::symlink_metadata(path) {
            Ok(found) if found.is_dir() => Node::Folder,
            Ok(found) if found.is_file() => Node::File,
            Ok(found) if found.is_symlink() => {
                fs::read_link(path).map_or(Node::Missing, |target| Node::Link(target.to_string_lossy().into()))
            }
            Ok(_) => Node::Special,
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Node::Special,
            Err(_) => Node::Missing,
        }
    }

    fn list(&self, folder: &str, most: usize) -> Option<Vec<String>> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(most + 1);
        let names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        (names.len() <= most).then_some(names)
    }

    fn read(&self, file: &str) -> Option<String> {
        // Opening a pipe would hang, and files under /proc claim to be empty but may have no end.
        let size = fs::metadata(file).ok().filter(fs::Metadata::is_file)?.len();
        match usize::try_from(size).ok()? {
            0 => Some(String::new()),
            1..=limits::COMMAND_BYTES => {
                let (mut file, mut bytes) = (fs::File::open(file).ok()?, Vec::new());
                file.by_ref().take(4).read_to_end(&mut bytes).ok()?;
                if bytes == b"\x7fELF" || bytes == b"\xcf\xfa\xed\xfe" {
                    return None;
                }
                file.read_to_end(&mut bytes).ok()?;
                Some(String::from_utf8_lossy(&bytes).into_owned())
            }
            _ => None,
        }
    }
}
