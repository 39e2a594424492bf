//! The redactor: a known secret never gets through, and chunking never changes the output.
#![no_main]

use std::sync::LazyLock;

use heimdall_guard_secret::Redactor;

const SECRET: &str = "q7Zk93hfPw02mxLr";
static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new([SECRET, "p@ss \"w/ord+&1234"]));

fn redact(text: &[u8], chunk: usize) -> Vec<u8> {
    let (mut redactor, mut out) = (REDACTOR.clone(), Vec::new());
    text.chunks(chunk).for_each(|chunk| redactor.push(chunk, &mut out));
    redactor.finish(&mut out);
    out
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((chunk, text)) = input.split_first() else { return };
    let whole = redact(text, usize::MAX);
    assert_eq!(whole, redact(text, usize::from(*chunk % 32) + 1));
    assert!(!whole.windows(SECRET.len()).any(|window| window == SECRET.as_bytes()));
});
