//! Streams the calls out of many files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use heimdall_guard_core::limits;
use serde::Serialize;

use super::records::{Reader, Record};

const MOST_NAMED: usize = 20;
const PROGRESS_EVERY: Duration = Duration::from_millis(200);

/// The lines that are not JSON, or hold a call that cannot be read.
#[derive(Default, Serialize)]
pub(super) struct Unreadable {
    pub(super) count: usize,
    /// The first few, as `file:line: cause`.
    pub(super) first: Vec<String>,
}

pub(super) struct Corpus {
    files: std::vec::IntoIter<PathBuf>,
    open: Option<(PathBuf, BufReader<File>, Reader)>,
    line: Vec<u8>,
    line_number: usize,
    ready: std::vec::IntoIter<Record>,
    calls: usize,
    unreadable: Unreadable,
    failure: Option<io::Error>,
    progress: Option<Progress>,
}

struct Progress {
    done: u64,
    total: u64,
    shown: Instant,
}

fn naming(file: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{} cannot be read: {error}", file.display()))
}

/// A folder stands for the `.jsonl` files beneath it.
fn gather(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if !fs::metadata(path).map_err(naming(path))?.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let mut entries = fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(naming(path))?;
    entries.retain(|entry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir()) || entry.path().extension().is_some_and(|end| end == "jsonl")
    });
    entries.sort_by_key(fs::DirEntry::path);
    entries.iter().try_for_each(|entry| gather(&entry.path(), files))
}

impl Corpus {
    pub(super) fn open(paths: &[PathBuf]) -> io::Result<Self> {
        let mut files = Vec::new();
        paths.iter().try_for_each(|path| gather(path, &mut files))?;
        let total = files.iter().filter_map(|file| fs::metadata(file).ok()).map(|found| found.len()).sum();
        Ok(Self {
            files: files.into_iter(),
            open: None,
            line: Vec::new(),
            line_number: 0,
            ready: Vec::new().into_iter(),
            calls: 0,
            unreadable: Unreadable::default(),
            failure: None,
            progress: io::stderr().is_terminal().then(|| Progress { done: 0, total, shown: Instant::now() }),
        })
    }

    /// A report on nothing would read as a clean bill of health, so that is an error.
    pub(super) fn finish(self) -> io::Result<Unreadable> {
        if self.progress.is_some() {
            write!(io::stderr(), "\r{:60}\r", "")?;
        }
        let cause = self.unreadable.first.first().map(|first| format!(" ({first})")).unwrap_or_default();
        let nothing = format!(
            "no tool calls were found. Give transcripts of Pi, Claude Code or Codex, the log, or case files, as JSON Lines{cause}"
        );
        self.failure.or((self.calls == 0).then(|| io::Error::other(nothing))).map_or(Ok(self.unreadable), Err)
    }

    /// Returns whether there may be more.
    fn read_line(&mut self) -> io::Result<bool> {
        let Some((file, lines, reader)) = &mut self.open else {
            let Some(file) = self.files.next() else { return Ok(false) };
            let lines = BufReader::with_capacity(256 << 10, File::open(&file).map_err(naming(&file))?);
            (self.open, self.line_number) = (Some((file, lines, Reader::default())), 0);
            return Ok(true);
        };
        self.line.clear();
        self.line_number += 1;
        let length = lines.take(limits::CALL_BYTES as u64).read_until(b'\n', &mut self.line).map_err(naming(file))?;
        let read = match length {
            0 => {
                self.open = None;
                return Ok(true);
            }
            limits::CALL_BYTES => lines.skip_until(b'\n').map(|_| Err(limits::Limit::CallSize.into()))?,
            _ => reader.read(&self.line),
        };
        match read {
            Ok(records) => self.ready = records.into_iter(),
            Err(cause) => {
                self.unreadable.count += 1;
                self.unreadable.first.extend(
                    (self.unreadable.count <= MOST_NAMED)
                        .then(|| format!("{}:{}: {cause}", file.display(), self.line_number)),
                );
            }
        }
        if let Some(progress) = &mut self.progress {
            progress.done += length as u64;
            if progress.shown.elapsed() > PROGRESS_EVERY {
                progress.shown = Instant::now();
                write!(
                    io::stderr(),
                    "\rJudged {} calls, {}%",
                    self.calls,
                    (100 * progress.done / progress.total.max(1)).min(100)
                )?;
            }
        }
        Ok(true)
    }
}

impl Iterator for Corpus {
    type Item = Record;

    fn next(&mut self) -> Option<Record> {
        loop {
            if let Some(record) = self.ready.next() {
                self.calls += 1;
                return Some(record);
            }
            if !self.read_line().map_err(|error| self.failure = Some(error)).ok()? {
                return None;
            }
        }
    }
}
