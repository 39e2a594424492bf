//! Backslash escapes, in bash's three dialects.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escapes {
    /// `$'…'`, which ends at a NUL.
    AnsiC,
    /// `echo -e` and `%b`, where `\c` ends the output. `\NNN` is decoded, as `%b` and dash's `echo` do.
    Echo,
    /// The format of `printf`.
    Printf,
}

/// Decodes `text`. Bytes that do not form UTF-8 become replacement characters.
pub(crate) fn decode_escapes(text: &str, style: Escapes) -> String {
    let mut output = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte != b'\\' {
            output.push(byte);
        } else if style == Escapes::Echo && rest.starts_with(b"c") {
            break;
        } else if let Some(after) = decode_escape(rest, style, &mut output) {
            rest = after;
        } else {
            output.push(byte);
        }
    }
    if style == Escapes::AnsiC
        && let Some(nul) = output.iter().position(|byte| *byte == 0)
    {
        output.truncate(nul);
    }
    String::from_utf8_lossy(&output).into_owned()
}

/// Decodes what follows a backslash and returns the rest, or `None` if it is no escape.
fn decode_escape<'a>(escape: &'a [u8], style: Escapes, output: &mut Vec<u8>) -> Option<&'a [u8]> {
    let (&letter, rest) = escape.split_first()?;
    let (value, rest) = match (letter, rest) {
        (b'a', _) => (0x07, rest),
        (b'b', _) => (0x08, rest),
        (b't', _) => (0x09, rest),
        (b'n', _) => (0x0A, rest),
        (b'v', _) => (0x0B, rest),
        (b'f', _) => (0x0C, rest),
        (b'r', _) => (0x0D, rest),
        (b'e' | b'E', _) => (0x1B, rest),
        (b'\\', _) => (letter.into(), rest),
        (b'\'' | b'"' | b'?', _) if style != Escapes::Echo => (letter.into(), rest),
        (b'0', _) if style == Escapes::Echo => number(rest, 8, 3).unwrap_or((0, rest)),
        (b'0'..=b'7', _) => number(escape, 8, 3)?,
        (b'x', [b'{', digits @ ..]) if style == Escapes::AnsiC => {
            let (value, rest) = number(digits, 16, usize::MAX).unwrap_or((0, digits));
            (value, rest.strip_prefix(b"}").unwrap_or(rest))
        }
        (b'x', _) => number(rest, 16, 2)?,
        (b'u' | b'U', _) => {
            let (value, rest) = number(rest, 16, if letter == b'u' { 4 } else { 8 })?;
            // Bash writes nothing for a value that needs the top bit.
            if value <= i32::MAX.unsigned_abs() {
                let character = char::from_u32(value).unwrap_or(char::REPLACEMENT_CHARACTER);
                output.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            return Some(rest);
        }
        (b'c', [b'\\', b'\\', rest @ ..]) if style == Escapes::AnsiC => (0x1C, rest),
        (b'c', [b'?', rest @ ..]) if style == Escapes::AnsiC => (0x7F, rest),
        (b'c', [key, rest @ ..]) if style == Escapes::AnsiC => ((key & 0x1F).into(), rest),
        _ => return None,
    };
    let [low_byte, ..] = u32::to_le_bytes(value);
    output.push(low_byte);
    Some(rest)
}

/// The value of the digits that `text` starts with, if there are any, and the rest.
fn number(text: &[u8], radix: u32, most_digits: usize) -> Option<(u32, &[u8])> {
    let digits = text.iter().take(most_digits).map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, length) =
        digits.fold((0_u32, 0), |(value, length), digit| (value.wrapping_mul(radix).wrapping_add(digit), length + 1));
    (length > 0).then_some((value, text.get(length..)?))
}
