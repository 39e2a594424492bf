use std::collections::BTreeMap;

use serde::Deserialize;

/// The content of `pi-dir-permission.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// Which icon the status line shows.
    pub icon_mode: Option<IconMode>,
    /// Any text, in place of that icon.
    pub icon: Option<String>,
    /// More tools to gate, each with the name of its path argument. The built-in file tools are always gated.
    pub gated_tools: BTreeMap<String, String>,
}

/// The font that the status line's icon is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum IconMode {
    /// A folder emoji.
    Emoji,
    /// The folder of a Nerd Font.
    Nerd,
}

impl Config {
    /// Lays a project's file over this one. It may gate more tools, but cannot change how these are gated.
    #[must_use]
    pub fn merged_with(self, mut project: Self) -> Self {
        project.gated_tools.extend(self.gated_tools);
        Self { icon_mode: project.icon_mode.or(self.icon_mode), icon: project.icon.or(self.icon), ..project }
    }

    pub(crate) fn icon(&self) -> &str {
        let usual = if self.icon_mode == Some(IconMode::Nerd) { "\u{F07B}" } else { "📁" };
        self.icon.as_deref().filter(|icon| !icon.trim().is_empty()).unwrap_or(usual)
    }
}
