//! Makes the mount points that a run needs, and leaves the workspace as it found it.
//!
//! Removing a mount point on the host lifts its protection in every running sandbox. So each run holds a shared lock on
//! the workspace, and placeholders are removed only by a run that then gets the lock alone.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::Upkeep;
use crate::plan::{STICKY, is_placeholder};

pub(super) struct Lease {
    lock: File,
    janitor: Child,
    upkeep: Upkeep,
}

impl Lease {
    pub(super) fn take(upkeep: &Upkeep, helper: &str) -> io::Result<Self> {
        let lock = File::open(&upkeep.workspace)?;
        lock.lock_shared()?;
        // Agents end a command by killing its process group, so the janitor has one of its own. It shares the lock.
        let mut janitor = Command::new(helper);
        let janitor = janitor
            .arg(super::JANITOR)
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(lock.try_clone()?)
            .stderr(Stdio::null())
            .spawn()?;
        let lease = Self { lock, janitor, upkeep: upkeep.clone() };
        lease.janitor.stdin.iter().try_for_each(|orders| super::send(orders, upkeep))?;
        for placeholder in &upkeep.placeholders {
            let made = match placeholder.strip_suffix('/') {
                Some(folder) => DirBuilder::new().mode(STICKY | 0o755).create(folder),
                None => File::options().write(true).create_new(true).mode(STICKY | 0o644).open(placeholder).map(drop),
            };
            match made {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(io::Error::other(format!("{placeholder} cannot be reserved: {error}")));
                }
                _ => {}
            }
        }
        Ok(lease)
    }

    /// Returns a line for each file that had to be set aside.
    pub(super) fn check(&self) -> Vec<String> {
        set_aside(&self.upkeep)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        remove_placeholders(&self.upkeep, &self.lock);
        _ = self.janitor.kill();
        _ = self.janitor.wait();
    }
}

pub(super) fn janitor() -> io::Result<()> {
    let upkeep: Upkeep = super::receive(io::stdin())?;
    io::stdin().read_to_end(&mut Vec::new())?;
    // The supervisor is dead, and the kernel is ending the sandbox.
    std::thread::sleep(Duration::from_millis(100));
    set_aside(&upkeep);
    remove_placeholders(&upkeep, &io::stdout().as_fd().try_clone_to_owned()?.into());
    Ok(())
}

fn remove_placeholders(upkeep: &Upkeep, lock: &File) {
    if lock.unlock().is_ok() && lock.try_lock().is_ok() {
        for placeholder in upkeep.placeholders.iter().rev().filter(|placeholder| is_placeholder(placeholder)) {
            _ = if placeholder.ends_with('/') { fs::remove_dir(placeholder) } else { fs::remove_file(placeholder) };
        }
        _ = lock.unlock();
    }
}

fn set_aside(upkeep: &Upkeep) -> Vec<String> {
    let changed = upkeep.watched.iter().filter_map(|(file, target)| {
        let is_there = fs::symlink_metadata(file).is_ok();
        let is_intact =
            target.as_ref().map_or(!is_there, |target| fs::read_link(file).is_ok_and(|now| now == Path::new(target)));
        if is_intact {
            return None;
        }
        let aside = format!(
            "{file}.set-aside-{}",
            SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
        );
        let moved = if is_there { fs::rename(file, &aside) } else { Ok(()) };
        Some(match moved.and_then(|()| target.iter().try_for_each(|target| symlink(target, file))) {
            Ok(()) if is_there => format!(
                "{file} takes effect outside the sandbox, so it was moved to {aside}. The person can move it back."
            ),
            Ok(()) => format!("The link {file} was put back."),
            Err(error) => format!(
                "{file} takes effect outside the sandbox, and could not be set aside: {error}. Tell the person."
            ),
        })
    });
    changed.collect()
}
