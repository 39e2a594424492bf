//! The little that can be told about a language that has no scanner.

/// How Lua, R, Julia, Elixir and AppleScript start a command.
const STARTERS: [&str; 6] = ["os.execute", "io.popen", "system", "run", "System.shell", "do shell script"];
const LONGEST_LINE: usize = 256;

/// The commands that `code` gives as plain strings to a call that runs them.
pub(crate) fn literal_commands(code: &str) -> impl Iterator<Item = &str> {
    STARTERS.iter().flat_map(move |starter| code.match_indices(starter)).filter_map(|(at, starter)| {
        let (before, rest) = code.split_at_checked(at)?;
        let is_inside_text = |line: &str| ['"', '\''].iter().any(|quote| line.matches(*quote).count() % 2 == 1);
        if before.ends_with(|last: char| last.is_alphanumeric() || "._".contains(last))
            || before
                .get(before.floor_char_boundary(at.saturating_sub(LONGEST_LINE))..)?
                .rsplit('\n')
                .next()
                .is_some_and(is_inside_text)
        {
            return None;
        }
        let mut argument = rest.strip_prefix(starter)?.trim_start_matches(['(', ' ']).chars();
        let quote =
            argument.next().filter(|quote| if starter == "run" { *quote == '`' } else { "\"'".contains(*quote) })?;
        Some(argument.as_str().split_once(quote)?.0).filter(|command| !command.ends_with('\\'))
    })
}
