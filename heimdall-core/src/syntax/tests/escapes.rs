use crate::syntax::{Escapes, decode_escapes};

#[test]
fn each_dialect_decodes_its_own_escapes() {
    for (text, expected) in [
        (r"a\n\t\e\\\q\x\u\", ["a\n\t\x1B\\\\q\\x\\u\\"; 3]),
        (r"\x41\101\u00e9\U0001F642\xc3\xa9\xff", ["AAé🙂é\u{FFFD}"; 3]),
        (r"\0101", ["\x081", "A", "\x081"]),
        (r#"\'\"\?"#, ["'\"?", r#"\'\"\?"#, "'\"?"]),
        (r"a\cJb", ["a\nb", "a", r"a\cJb"]),
        (r"a\0b", ["a", "a\0b", "a\0b"]),
        (r"\x{172}m", ["rm", r"\x{172}m", r"\x{172}m"]),
        (r"r\Uffffffffm", ["rm"; 3]),
    ] {
        let decoded = [Escapes::AnsiC, Escapes::Echo, Escapes::Printf].map(|style| decode_escapes(text, style));
        assert_eq!(decoded, expected, "{text}");
    }
}
