//! The body of a private key block, also when its lines are quoted, numbered or part of a diff.

use super::scan::{LONGEST_VALUE, Scan, is_base64};

pub(super) const HEADER: &str = "PRIVATE KEY";
const SHORTEST_LINE: usize = 40;
/// Room for headers such as `Proc-Type`, or for the file name that grep puts before each line.
const WIDEST_GAP: usize = 160;

/// Where the body begins, if the words at `at` are part of a key's first line.
pub(super) fn header(scan: &Scan<'_>, at: usize) -> Option<Option<usize>> {
    if scan.has(at, HEADER)? && scan.before(at, 24).windows(8).any(|window| window == b"--BEGIN ") {
        for ending in ["-----", " BLOCK-----"] {
            if scan.has(at + HEADER.len(), ending)? {
                return Some(Some(at + HEADER.len() + ending.len()));
            }
        }
    }
    Some(None)
}

/// Cuts line after line, and moves `from` past each, so that a key of any length needs no more memory than a line.
pub(super) fn body(scan: &mut Scan<'_>, from: &mut usize, has_begun: &mut bool) -> Option<()> {
    let mut at = *from;
    while at < *from + WIDEST_GAP {
        scan.held = at;
        if scan.has(at, "-----")? {
            break;
        }
        let end = scan.run(at, LONGEST_VALUE, is_base64)?;
        let line = scan.slice(at..end);
        let is_full =
            line.len() >= SHORTEST_LINE && (*has_begun || line.iter().any(u8::is_ascii_digit) || line.contains(&b'A'));
        if is_full || *has_begun && line.iter().any(u8::is_ascii_alphabetic) && precedes_footer(scan, end)? {
            scan.cuts.push(at..end);
            (*from, *has_begun) = (end, true);
        }
        at = if line.is_empty() { at + if scan.byte(at)? == b'\\' { 2 } else { 1 } } else { end };
    }
    Some(())
}

fn precedes_footer(scan: &Scan<'_>, at: usize) -> Option<bool> {
    let footer = scan.run(at, 40, |byte| matches!(byte, b'n' | b'r') || !byte.is_ascii_alphabetic() && byte != b'=')?;
    // The last line of a PGP key is followed by a checksum.
    Some(scan.before(footer, 5) == b"-----" || scan.byte(footer)? == b'=' && scan.before(footer, 1) == b"\n")
}
