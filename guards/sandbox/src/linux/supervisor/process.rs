//! Reads what a stopped process asked for, as that process sees the world.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use heimdall_guard_core::{limits, path};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use serde::{Deserialize, Serialize};

use crate::platform::system;

/// A read that ends at a multiple of this crosses into no page that might be unmapped.
const PAGE: usize = 4096;
const LONGEST_SCRIPT: usize = 100;
const MOST_TRIES: usize = 1000;
const MOST_PARENTS: usize = 64;

pub(super) struct Process {
    pub(super) id: u32,
    /// The page that was last read. Arguments usually lie side by side.
    page: (usize, Vec<u8>),
}

/// Who makes a call, for the person to see. It is noted early, since the process may be gone when the question comes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::platform) struct Actor {
    /// The id of the whole process, whichever thread calls.
    pub(super) id: u32,
    pub(super) argv: Vec<String>,
    /// Outermost first.
    pub(super) parents: Vec<String>,
    pub(super) is_git: bool,
}

impl Actor {
    /// For what git has left to be done.
    pub(super) fn git() -> Self {
        Self { argv: vec!["git".into()], is_git: true, ..Self::default() }
    }
}

fn link(file: impl AsRef<std::path::Path>) -> io::Result<String> {
    fs::read_link(file).map(path::from_system)
}

impl Process {
    pub(super) fn new(id: u32) -> Self {
        Self { id, page: (usize::MAX, Vec::new()) }
    }

    /// From `address` to the end of its page.
    fn memory(&mut self, address: usize) -> io::Result<&[u8]> {
        let start = address - address % PAGE;
        if self.page.0 != start {
            self.page.1.resize(PAGE, 0);
            system::read_memory(self.id, start, &mut self.page.1)?;
            self.page.0 = start;
        }
        Ok(self.page.1.get(address - start..).unwrap_or_default())
    }

    pub(super) fn text(&mut self, address: usize) -> io::Result<String> {
        let mut bytes = Vec::new();
        while bytes.len() <= limits::COMMAND_BYTES {
            let rest = self.memory(address.wrapping_add(bytes.len()))?;
            let end = memchr::memchr(0, rest);
            bytes.extend(rest.iter().take(end.unwrap_or(PAGE)));
            if end.is_some() {
                return Ok(path::from_bytes(&bytes).into_owned());
            }
        }
        Err(rustix::io::Errno::TOOBIG.into())
    }

    /// As [`text`](Self::text), but quicker for one short text, and with the kernel's limit.
    pub(super) fn path(&mut self, address: usize) -> io::Result<String> {
        let mut start = [0; 256];
        let start = start.get_mut(..(PAGE - address % PAGE).min(256)).unwrap_or_default();
        system::read_memory(self.id, address, start)?;
        match memchr::memchr(0, start).and_then(|end| start.get(..end)) {
            Some(whole) => Ok(path::from_bytes(whole).into_owned()),
            None => Some(self.text(address)?)
                .filter(|text| path::to_bytes(text).len() < PAGE)
                .ok_or(rustix::io::Errno::NAMETOOLONG.into()),
        }
    }

    pub(super) fn bytes(&mut self, address: usize, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length);
        while bytes.len() < length {
            let (done, rest) = (bytes.len(), self.memory(address.wrapping_add(bytes.len()))?);
            bytes.extend(rest.iter().take(length - done));
        }
        Ok(bytes)
    }

    /// The addresses in a list that ends with a null.
    pub(super) fn addresses(&mut self, list: usize) -> io::Result<Vec<usize>> {
        let mut addresses = Vec::new();
        while list != 0 && addresses.len() <= limits::COMMAND_BYTES {
            let mut bytes = [0; size_of::<usize>()];
            for (offset, byte) in bytes.iter_mut().enumerate() {
                *byte = self
                    .memory(list.wrapping_add(size_of_val(addresses.as_slice()) + offset))?
                    .first()
                    .copied()
                    .unwrap_or_default();
            }
            match usize::from_ne_bytes(bytes) {
                0 => break,
                address => addresses.push(address),
            }
        }
        Ok(addresses)
    }

    pub(super) fn texts(&mut self, list: usize) -> io::Result<Vec<String>> {
        let (addresses, mut size) = (self.addresses(list)?, 0);
        let read = |address| {
            let text = self.text(address)?;
            size += text.len() + size_of::<usize>();
            if size > 2 * limits::COMMAND_BYTES { Err(rustix::io::Errno::TOOBIG.into()) } else { Ok(text) }
        };
        addresses.into_iter().map(read).collect()
    }

    pub(super) fn own(&self, name: &str) -> String {
        format!("/proc/{}/{name}", self.id)
    }

    pub(super) fn cwd(&self) -> io::Result<String> {
        link(self.own("cwd"))
    }

    /// Where one of its links in `/proc` leads.
    pub(super) fn link(&self, name: &str) -> io::Result<String> {
        link(self.own(name))
    }

    fn status(&self, field: &str, radix: u32) -> io::Result<u32> {
        // These come first, after the name.
        let mut start = [0; 256];
        let length = rustix::io::read(File::open(self.own("status"))?, &mut start)?;
        let start = String::from_utf8_lossy(start.get(..length).unwrap_or_default());
        let value =
            start.lines().skip(1).find_map(|line| u32::from_str_radix(line.strip_prefix(field)?.trim(), radix).ok());
        value.ok_or(rustix::io::Errno::SRCH.into())
    }

    pub(super) fn umask(&self) -> io::Result<u32> {
        self.status("Umask:", 8)
    }

    pub(super) fn whole_id(&self) -> io::Result<u32> {
        self.status("Tgid:", 10)
    }

    /// A number in its `stat`, counted from the one after its name.
    fn statistic<T: std::str::FromStr>(&self, place: usize) -> Option<T> {
        let all = fs::read(self.own("stat")).ok()?;
        String::from_utf8_lossy(&all).rsplit_once(") ")?.1.split(' ').nth(place)?.parse().ok()
    }

    pub(super) fn parent(&self) -> Option<u32> {
        self.statistic(1)
    }

    /// When it began, in ticks since the machine did.
    pub(super) fn birth(&self) -> Option<u64> {
        self.statistic(19)
    }

    /// A copy of one of its descriptors.
    pub(super) fn descriptor(&self, number: i32) -> io::Result<OwnedFd> {
        let whole = Pid::from_raw(self.whole_id()?.cast_signed()).ok_or(rustix::io::Errno::SRCH)?;
        Ok(pidfd_getfd(pidfd_open(whole, PidfdFlags::empty())?, number, PidfdGetfdFlags::empty())?)
    }

    pub(super) fn actor(&self, init: u32) -> Actor {
        let words = fs::read(self.own("cmdline")).unwrap_or_default();
        let mut argv: Vec<_> = String::from_utf8_lossy(&words).split_terminator('\0').map(String::from).collect();
        // A program that gives itself a title puts it in the first word, and fills the rest with nulls.
        if let [title, rest @ ..] = argv.as_slice()
            && !title.starts_with('/')
            && rest.iter().all(String::is_empty)
        {
            argv = title.split(' ').map(String::from).collect();
        }
        // A shell's words are the whole command, which each refusal would repeat.
        if argv.get(1).is_some_and(|option| option == "-c") && words.len() > LONGEST_SCRIPT {
            argv.truncate(1);
        }
        let mut parents: Vec<_> = self.lineage(init).into_iter().rev().map(|(_, program)| program).collect();
        let is_git = parents.pop().is_some_and(|program| program == "git");
        parents.dedup();
        Actor { id: self.whole_id().unwrap_or(self.id), argv, parents, is_git }
    }

    /// Finds the file that `execveat(folder, name)` would run, without opening it, and gives its real path.
    pub(super) fn find(&self, folder: i32, name: &str) -> io::Result<(File, String)> {
        let own_links = [("/proc/self/", ""), ("/proc/thread-self/", ""), ("/dev/fd/", "fd/")];
        let through_link =
            own_links.iter().find_map(|(prefix, folder)| Some(format!("{folder}{}", name.strip_prefix(prefix)?)));
        let base = if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") };
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let found = match through_link
            .filter(|link| link == "exe" || link.strip_prefix("fd/").is_some_and(|number| !number.contains('/')))
        {
            Some(link) => rustix::fs::open(self.own(&link), flags, Mode::empty())?,
            None if name.is_empty() => rustix::fs::open(self.own(&base), flags, Mode::empty())?,
            None => {
                let absolute =
                    if name.starts_with('/') { name.into() } else { self.inside_root(&link(self.own(&base))?, name)? };
                let root = rustix::fs::open(self.own("root"), flags, Mode::empty())?;
                let open = || openat2(&root, &*path::to_bytes(&absolute), flags, Mode::empty(), ResolveFlags::IN_ROOT);
                // The kernel gives up on a `..` if anything on the machine is renamed or mounted meanwhile.
                let mut tries = std::iter::repeat_with(open).take(MOST_TRIES);
                tries.find(|opened| !matches!(opened, Err(rustix::io::Errno::AGAIN))).unwrap_or_else(open)?
            }
        };
        let real = link(system::own_link(found.as_fd()))?;
        Ok((found.into(), real))
    }

    /// The process may have changed its root.
    fn inside_root(&self, folder: &str, name: &str) -> io::Result<String> {
        let root = link(self.own("root"))?;
        Ok(path::join(&path::join("/", path::beneath(&root, folder).ok_or(rustix::io::Errno::ACCESS)?), name))
    }

    /// The id and the program's name of this process, which is still the one that forked it, and of those between it and `init`.
    pub(super) fn lineage(&self, init: u32) -> Vec<(u32, String)> {
        let parent = |id: &u32| Self::new(*id).parent();
        let ids = std::iter::successors(Some(self.id), parent).take(MOST_PARENTS).take_while(|id| *id != init);
        ids.map_while(|id| Some((id, path::name(&link(format!("/proc/{id}/exe")).ok()?).to_owned()))).collect()
    }
}
