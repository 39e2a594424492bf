//! What git has. Its own files are read directly, since starting it costs more than a whole verdict.
//!
//! In a verdict, only a [`Repository`] starts it, for what a commit or a push would hold.

mod config;
mod index;
mod program;
mod repository;

pub use config::Config;
pub use index::{Index, IndexEntry};
pub(crate) use program::Answers;
pub use program::command;
pub use repository::Repository;

/// The subcommand among the words of a git that is starting.
pub fn subcommand(argv: &[String]) -> Option<&str> {
    let mut words = argv.iter().skip(1).map(String::as_str);
    while let Some(word) = words.next() {
        match word {
            "-C" | "-c" | "--git-dir" | "--work-tree" | "--namespace" | "--config-env" | "--attr-source" => {
                words.next();
            }
            _ if word.starts_with('-') => {}
            subcommand => return Some(subcommand),
        }
    }
    None
}
