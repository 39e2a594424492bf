//! Classes of bytes. Only ASCII is ever special, so a scan always stops on a character boundary.

/// What the cursor sees past the last byte. The text itself never has a NUL.
pub(super) const END: u8 = 0;

pub(super) static NAME: ByteSet = ByteSet::of(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
pub(super) static DIGIT: ByteSet = ByteSet::of(b"0123456789");
pub(super) static KEYWORD: ByteSet = ByteSet::of(b"abcdefhilmnoprstuw!{}[]");
pub(super) static METACHARACTER: ByteSet = ByteSet::of(b"\0 \t\n;&|()<>");
/// The metacharacters that end a word whatever surrounds them.
pub(super) static SEPARATOR: ByteSet = ByteSet::of(b"\0 \t\n;&|)");
pub(super) static PLAIN_IN_WORD: ByteSet = ByteSet::except(b"\0 \t\n;&|()<>\\'\"$`");
pub(super) static PLAIN_IN_DOUBLE_QUOTES: ByteSet = ByteSet::except(b"\0\\\"$`");

pub(super) struct ByteSet([bool; 256]);

impl ByteSet {
    const fn of(bytes: &[u8]) -> Self {
        Self::marking(bytes, true)
    }

    const fn except(bytes: &[u8]) -> Self {
        Self::marking(bytes, false)
    }

    #[expect(clippy::indexing_slicing, reason = "the table has an entry for every byte")]
    const fn marking(mut bytes: &[u8], mark: bool) -> Self {
        let mut table = [!mark; 256];
        while let [byte, rest @ ..] = bytes {
            table[*byte as usize] = mark;
            bytes = rest;
        }
        Self(table)
    }

    #[inline]
    pub(super) fn has(&self, byte: u8) -> bool {
        self.0.get(usize::from(byte)) == Some(&true)
    }
}

pub(super) fn starts_name(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}
