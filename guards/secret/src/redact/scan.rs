//! What a detector sees of the stream, and how it answers.
//!
//! Detectors return `None` when they run out of input, and are tried again when there is more. So they must cut only
//! what no further input could change their mind about.

use std::ops::Range;

/// How far before its anchor a detector may read.
pub(super) const LOOK_BEHIND: usize = 256;
/// The longest value that is found by shape, which bounds what can be held back.
pub(super) const LONGEST_VALUE: usize = 8192;

pub(super) struct Scan<'a> {
    pub(super) text: &'a [u8],
    pub(super) cuts: &'a mut Vec<Range<usize>>,
    /// Where the first cut of a detector that has to wait might begin.
    pub(super) held: usize,
}

impl<'a> Scan<'a> {
    pub(super) fn new(text: &'a [u8], cuts: &'a mut Vec<Range<usize>>) -> Self {
        Self { text, cuts, held: text.len() }
    }

    pub(super) fn byte(&self, at: usize) -> Option<u8> {
        self.text.get(at).copied()
    }

    pub(super) fn slice(&self, range: Range<usize>) -> &'a [u8] {
        self.text.get(range).unwrap_or_default()
    }

    pub(super) fn rest(&self, at: usize) -> &'a [u8] {
        self.text.get(at..).unwrap_or_default()
    }

    /// Up to `most` bytes that end at `at`.
    pub(super) fn before(&self, at: usize, most: usize) -> &'a [u8] {
        self.slice(at.saturating_sub(most)..at)
    }

    /// Where the run of at most `most` accepted bytes from `at` ends.
    pub(super) fn run(&self, at: usize, most: usize, mut accepts: impl FnMut(u8) -> bool) -> Option<usize> {
        let length = self.rest(at).iter().take(most).take_while(|byte| accepts(**byte)).count();
        (length == most || at + length < self.text.len()).then_some(at + length)
    }

    /// Whether `expected` stands at `at`, in any letter case.
    pub(super) fn has(&self, at: usize, expected: &str) -> Option<bool> {
        let mut wanted = expected.bytes();
        let end =
            self.run(at, expected.len(), |byte| wanted.next().is_some_and(|next| next.eq_ignore_ascii_case(&byte)))?;
        Some(end == at + expected.len())
    }

    pub(super) fn cut_if(&mut self, is_secret: bool, range: Range<usize>) -> Option<()> {
        self.cuts.extend(is_secret.then_some(range));
        Some(())
    }
}

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}
