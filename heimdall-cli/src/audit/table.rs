//! A report for the terminal.

use std::fmt::Write;

use heimdall_guard_core::Printable;

use super::tally::{Counts, Report, ranked};

const MOST_SHOWN: usize = 50;

pub(super) fn render(report: &Report) -> String {
    let Counts { allow, confirm, block } = report.calls;
    let mut text = format!("{} calls: {block} blocked, {confirm} to confirm, {allow} allowed\n", report.calls.total());
    for (title, counts) in [("Rule", &report.by_rule), ("Project", &report.by_project)]
        .into_iter()
        .filter(|(_, counts)| !counts.is_empty())
    {
        _ = writeln!(text, "\n{:>8} {:>8} {:>8}  {title}", "Block", "Confirm", "Calls");
        for (name, counts) in ranked(counts) {
            _ = writeln!(text, "{:>8} {:>8} {:>8}  {}", counts.block, counts.confirm, counts.total(), Printable(name));
        }
    }
    for stopped in report.stopped.iter().take(MOST_SHOWN) {
        let rules = stopped.rules.keys().cloned().collect::<Vec<_>>().join(", ");
        let times = if stopped.count > 1 { format!(" ({} times)", stopped.count) } else { String::new() };
        _ = write!(
            text,
            "\n{}: {}{times}\n  {}> {}",
            stopped.decision,
            Printable(&rules),
            Printable(&stopped.tool),
            Printable(&stopped.cause)
        );
    }
    let unshown =
        report.not_listed + report.stopped.iter().skip(MOST_SHOWN).map(|stopped| stopped.count).sum::<usize>();
    if unshown > 0 {
        _ = write!(text, "\nAnd {unshown} more stopped calls: see --html or --json.");
    }
    _ = writeln!(
        text,
        "\n\nRules that never fired: {}\nUnreadable lines: {}",
        report.never_fired.len(),
        report.unreadable.count
    );
    report.unreadable.first.iter().for_each(|line| _ = writeln!(text, "  {}", Printable(line)));
    text
}
