/// Whether a variable or setting of this name is likely to hold a secret: `DB_PASSWORD`, `apiKey`, but not `monkey`.
pub fn names_secret(name: &str) -> bool {
    const SECRET: [&str; 12] = [
        "secret",
        "token",
        "password",
        "passwd",
        "passphrase",
        "pass",
        "key",
        "apikey",
        "credential",
        "credentials",
        "private",
        "pgpassword",
    ];
    words(name).any(|word| SECRET.iter().any(|secret| secret.eq_ignore_ascii_case(word)))
}

/// Cuts at punctuation and at the humps of camel case.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let same_word = |one: &u8, next: &u8| {
        one.is_ascii_alphabetic()
            && next.is_ascii_alphabetic()
            && !(one.is_ascii_lowercase() && next.is_ascii_uppercase())
    };
    name.as_bytes().chunk_by(same_word).filter_map(|word| str::from_utf8(word).ok())
}
