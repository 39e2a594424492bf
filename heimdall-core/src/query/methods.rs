//! The methods that a query in JavaScript calls.

/// Each method by name. One whose first argument is missing or `{}` selects everything, and is also `NAME-all`.
pub(crate) fn called_methods(code: &str) -> Vec<String> {
    let (code, mut methods) = (bare(code), Vec::new());
    for piece in code.split('.').skip(1) {
        let Some((name, arguments)) = piece.split_once('(') else { continue };
        if name.chars().all(char::is_alphanumeric) {
            methods.push(name.to_owned());
            if arguments.starts_with(')') || arguments.starts_with("{}") {
                methods.push(format!("{name}-all"));
            }
        }
    }
    methods
}

/// `code` without blanks, comments and the content of strings.
fn bare(code: &str) -> String {
    let (mut bare, mut rest) = (String::new(), code.chars());
    while let Some(character) = rest.next() {
        let after = rest.as_str();
        match character {
            '/' if after.starts_with('/') => rest = after.split_once('\n').unwrap_or_default().1.chars(),
            '/' if after.starts_with('*') => rest = after.split_once("*/").unwrap_or_default().1.chars(),
            '\'' | '"' | '`' => {
                while let Some(inner) = rest.next().filter(|inner| *inner != character) {
                    if inner == '\\' {
                        rest.next();
                    }
                }
                bare.push('"');
            }
            _ if character.is_whitespace() => {}
            _ => bare.push(character),
        }
    }
    bare
}
