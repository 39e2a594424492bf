//! A report as one page, which has no script and loads nothing.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Markup;
use super::tally::{Counts, Report, Stopped, ranked};

/// With more days than this, the chart shows months.
const MOST_DAYS: usize = 62;

pub(super) fn render(report: &Report) -> String {
    let Counts { allow, confirm, block } = report.calls;
    let period = report.by_day.keys().next().zip(report.by_day.keys().next_back());
    let period =
        period.map(|(first, last)| format!(", from {} to {}", Markup(first), Markup(last))).unwrap_or_default();
    let list = |items: &[String]| items.iter().map(|item| format!("<li>{}</li>", Markup(item))).collect::<String>();
    let not_listed = if report.not_listed > 0 {
        format!("<p>{} more stopped calls are counted above, and not listed.</p>", report.not_listed)
    } else {
        String::new()
    };
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Heimdall audit</title>
<style>{style}</style>
<h1>Heimdall audit</h1>
<p>What this policy does with {total} recorded calls{period}.</p>
<div class="totals"><p class="block"><b>{block}</b> blocked</p><p class="confirm"><b>{confirm}</b> to confirm</p><p><b>{allow}</b> allowed</p></div>
{over_time}{by_rule}{by_project}
<details id="never-fired"><summary>Rules that never fired: {never_count}</summary><ul>{never}</ul></details>
<details id="unreadable"><summary>Unreadable lines: {unreadable_count}</summary><ol>{unreadable}</ol></details>
<h2>Stopped calls</h2>
{stopped}{not_listed}
</html>
"#,
        style = include_str!("report.css"),
        total = report.calls.total(),
        over_time = over_time(&report.by_day),
        by_rule = table("By rule", "Rule", &ranked(&report.by_rule)),
        by_project = table("By project", "Project", &ranked(&report.by_project)),
        never_count = report.never_fired.len(),
        never = list(&report.never_fired),
        unreadable_count = report.unreadable.count,
        unreadable = list(&report.unreadable.first),
        stopped = if report.stopped.is_empty() {
            "<p>None.</p>".into()
        } else {
            report.stopped.iter().map(stopped).collect::<String>()
        },
    )
}

fn over_time(by_day: &BTreeMap<String, Counts>) -> String {
    let (unit, length) = if by_day.len() > MOST_DAYS { ("Month", 7) } else { ("Day", 10) };
    let mut periods = BTreeMap::<_, Counts>::new();
    for (day, counts) in by_day {
        let sum = periods.entry(day.get(..length).unwrap_or(day)).or_default();
        *sum = Counts {
            allow: sum.allow + counts.allow,
            confirm: sum.confirm + counts.confirm,
            block: sum.block + counts.block,
        };
    }
    table("Over time", unit, &Vec::from_iter(periods))
}

fn table(title: &str, column: &str, rows: &[(&str, Counts)]) -> String {
    let Some(most) = rows.iter().map(|(_, counts)| counts.stopped().max(1)).max() else { return String::new() };
    let mut html = format!("<h2>{title}</h2>\n<table><tr><th>{column}<th>Calls<th>Blocked<th>To confirm<th>\n");
    for (name, counts) in rows {
        let bar = |class, count: usize| {
            format!(r#"<i class="{class}" style="width:{:.1}%"></i>"#, 100.0 * count as f64 / most as f64)
        };
        let bars = bar("block", counts.block) + &bar("confirm", counts.confirm);
        _ = writeln!(
            html,
            "<tr><td>{}<td>{}<td>{}<td>{}<td>{bars}",
            Markup(name),
            counts.total(),
            counts.block,
            counts.confirm
        );
    }
    html + "</table>\n"
}

fn stopped(call: &Stopped) -> String {
    let times = (call.count > 1).then(|| format!("{} times", call.count));
    let facts = [Some(call.tool.clone()), Some(call.project.clone()), call.last_time.clone(), times]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" · ");
    let rules: String = call
        .rules
        .iter()
        .map(|(rule, reason)| format!("<p><code>{}</code> {}</p>", Markup(rule), Markup(reason)))
        .collect();
    format!(
        "<article class=\"{0}\"><header><b>{0}</b> {1}</header><pre>{2}<mark>{3}</mark>{4}</pre>{rules}</article>\n",
        call.decision,
        Markup(&facts),
        Markup(&call.before),
        Markup(&call.cause),
        Markup(&call.after),
    )
}
