//! What an exec really starts, whatever the file is called.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::sync::OnceLock;

use heimdall_guard_core::path;

use super::process::Process;
use crate::platform::system;
use crate::{Mode, Overseer, Plan};

/// Enough to hold a program's headers and build id, which a copy keeps even if something is appended to it.
const HEAD_BYTES: u64 = 4096;
/// The kernel follows no more interpreter lines than this, and reads no more of one.
const MOST_INTERPRETERS: usize = 5;
const INTERPRETER_LINE_BYTES: usize = 256;

pub(super) struct Identifier<'p> {
    plan: &'p Plan,
    overseer: &'p dyn Overseer,
    /// The guarded programs on `PATH`, looked for once something runs from a writable place.
    originals: OnceLock<Vec<Original>>,
}

pub(super) struct Identified {
    /// Each argv that the exec amounts to, with a program's plain name first.
    pub(super) readings: Vec<Vec<String>>,
    /// Those of them under the real name of a file, which no link can give it.
    pub(super) true_readings: Vec<Vec<String>>,
    /// The real path of the file that will be running, which for a script is its interpreter.
    pub(super) program: String,
    /// Whether no command could have changed any of its files.
    pub(super) is_installed: bool,
}

struct Original {
    name: String,
    head: Vec<u8>,
    is_writable: bool,
}

fn head(file: impl AsRef<std::path::Path>) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    File::open(file)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

impl<'p> Identifier<'p> {
    pub(super) fn new(plan: &'p Plan, overseer: &'p dyn Overseer) -> Self {
        Self { plan, overseer, originals: OnceLock::new() }
    }

    pub(super) fn identify(
        &self,
        process: &Process,
        now: &Plan,
        mut folder: i32,
        mut name: String,
        mut argv: Vec<String>,
    ) -> io::Result<Identified> {
        let (mut readings, mut true_readings, mut program, mut is_installed) =
            (Vec::new(), Vec::new(), String::new(), true);
        for _ in 0..=MOST_INTERPRETERS {
            let (file, real) = process.find(folder, &name)?;
            if !file.metadata()?.is_file() {
                return Err(rustix::io::Errno::ACCESS.into());
            }
            // What is in memory, deleted or writable may be a copy that the command made.
            let may_be_a_copy = !now.is_installed(&real) && !self.plan.shows_program_at(&real);
            is_installed &= !may_be_a_copy;
            program.clone_from(&real);
            let head = head(system::own_link(file.as_fd()))
                .or_else(|error| if may_be_a_copy { Err(error) } else { Ok(Vec::new()) })?;
            let called = argv.first().map_or("", |word| path::name(word));
            let mut names = vec![path::name(&real), path::name(&name)];
            names.extend(may_be_a_copy.then(|| self.copied_from(&head, path::name(&real))).into_iter().flatten());
            // Busybox is whichever program it is called as, and git is the subcommand.
            names.extend((names.contains(&"busybox") || called.starts_with("git-")).then_some(called));
            names.sort_unstable();
            names.dedup();
            let arguments = argv.get(1..).unwrap_or_default();
            let reading = |name: &str| [&[name.to_owned()], arguments].concat();
            readings.extend(names.into_iter().map(reading));
            true_readings.push(reading(path::name(&real)));

            argv = match head.strip_prefix(b"#!") {
                Some(rest) => {
                    interpreter_line(rest).into_iter().chain([name]).chain(arguments.iter().cloned()).collect()
                }
                None if path::name(&real).starts_with("ld-") && real.contains(".so") => loaded(arguments).to_vec(),
                None => break,
            };
            let Some(next) = argv.first() else { break };
            (folder, name) = (libc::AT_FDCWD, next.clone());
        }
        Ok(Identified { readings, true_readings, program, is_installed })
    }

    fn copied_from(&self, head: &[u8], own_name: &str) -> Vec<&str> {
        let same: Vec<_> = self
            .originals
            .get_or_init(|| self.find_originals())
            .iter()
            .filter(|original| original.head == head)
            .collect();
        // An original that the command could have put there vouches for nothing while a real one matches.
        let has_real = same.iter().any(|original| !original.is_writable);
        let names: Vec<_> = same
            .into_iter()
            .filter(|original| original.is_writable != has_real)
            .map(|original| original.name.as_str())
            .collect();
        if names.contains(&own_name) { Vec::new() } else { names }
    }

    fn find_originals(&self) -> Vec<Original> {
        let folders = self.plan.environment.get("PATH").into_iter().flat_map(|folders| folders.split(':'));
        let mut folders: Vec<_> = folders
            .filter(|folder| folder.starts_with('/'))
            .filter_map(|folder| fs::canonicalize(folder).ok())
            .collect();
        folders.sort();
        folders.dedup();
        let entries = folders.iter().flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
        let originals = entries.filter_map(|entry| {
            let name = entry.file_name().into_string().ok().filter(|name| self.overseer.guards(name))?;
            let real = fs::canonicalize(entry.path()).ok().filter(|real| real.is_file())?;
            Some(Original { name, head: head(&real).ok()?, is_writable: self.plan.mode(real.to_str()?) == Mode::Write })
        });
        originals.collect()
    }
}

/// The interpreter, and all the rest as one argument.
fn interpreter_line(text: &[u8]) -> Vec<String> {
    let line: Vec<u8> =
        text.iter().copied().take(INTERPRETER_LINE_BYTES).take_while(|byte| !matches!(byte, b'\n' | 0)).collect();
    let is_blank = [' ', '\t'];
    String::from_utf8_lossy(&line)
        .trim_matches(is_blank)
        .splitn(2, is_blank)
        .map(|word| word.trim_start_matches(is_blank).to_owned())
        .collect()
}

/// The dynamic loader runs a program without a second exec.
fn loaded(mut arguments: &[String]) -> &[String] {
    while let Some(option) = arguments.first().filter(|word| word.starts_with("--")) {
        let has_value =
            matches!(option.as_str(), "--library-path" | "--inhibit-rpath" | "--audit" | "--preload" | "--argv0")
                || option.starts_with("--glibc-hwcaps");
        arguments = arguments.get(if has_value { 2 } else { 1 }..).unwrap_or_default();
    }
    arguments
}
