//! Tools get stores of the sandbox's own at the usual paths, so that a command cannot poison code that later runs outside.

use std::fs;

use heimdall_guard_core::{Node, World, path};

use super::Plan;
use crate::{Mode, Origin, Rule};

/// Holds the stores, in the home folder.
const ROOT: &str = ".cache/heimdall";
const MOST_SHOWN: usize = 64;
pub(crate) const VAR_TMP: &str = "/var/tmp";

/// Each store's name, its usual path, and what is shown in it, read-only, of the person's own: programs, settings, and
/// what is too large to fetch again. `$NAME|PATH` is the variable's value if it is set.
const STORES: [(&str, &str, &str); 34] = [
    (
        "sandbox",
        "$XDG_CACHE_HOME|~/.cache",
        "ms-playwright/* puppeteer/*/* Cypress/* huggingface/hub/* pypoetry/virtualenvs/* node/corepack/v1/*/*",
    ),
    ("var-tmp", VAR_TMP, ""),
    ("npm", "$npm_config_cache|~/.npm", ""),
    ("pnpm", "$PNPM_HOME|~/.local/share/pnpm", "pnpm pnpx node npm npx global nodejs .tools/*/*"),
    ("pnpm-state", "~/.local/state/pnpm", ""),
    ("yarn", "~/.yarn", "bin releases switch"),
    ("yarn-global", "$YARN_GLOBAL_FOLDER|~/.yarn/berry", ""),
    ("yarn-settings", "~/.config/yarn", ""),
    ("bun", "$BUN_INSTALL_CACHE_DIR|~/.bun/install/cache", ""),
    ("node-gyp", "~/.node-gyp", ""),
    ("node-settings", "~/.config/configstore", ""),
    ("pip", "$PIP_CACHE_DIR|", ""),
    ("uv-cache", "$UV_CACHE_DIR|", ""),
    ("uv", "~/.local/share/uv", "python/* tools/*"),
    ("pipx", "$PIPX_HOME|~/.local/share/pipx", "venvs/*"),
    ("pipx-state", "~/.local/state/pipx", ""),
    ("pipx-old", "~/.local/pipx", "venvs/*"),
    ("poetry", "~/.local/share/pypoetry", "venv"),
    ("virtualenv", "~/.local/share/virtualenv", ""),
    ("pipenv", "~/.local/share/virtualenvs", "*"),
    ("hatch", "~/.local/share/hatch", ""),
    ("cargo-registry", "$CARGO_HOME|~/.cargo|registry", ""),
    ("cargo-git", "$CARGO_HOME|~/.cargo|git", ""),
    ("go", "$GOPATH|~/go|pkg", ""),
    ("go-modules", "$GOMODCACHE|", ""),
    ("go-build", "$GOCACHE|", ""),
    ("go-settings", "~/.config/go", ""),
    ("gradle", "$GRADLE_USER_HOME|~/.gradle", "gradle.properties init.gradle init.gradle.kts init.d jdks/*"),
    ("maven", "~/.m2", "settings.xml toolchains.xml"),
    ("ivy", "~/.ivy2/cache", ""),
    ("nuget", "$NUGET_PACKAGES|~/.nuget/packages", ""),
    ("pub", "$PUB_CACHE|~/.pub-cache", "bin global_packages"),
    ("gh-state", "~/.local/state/gh", ""),
    ("bundler", "~/.bundle/cache", ""),
];

/// A store whose usual path is absent, so that there is nothing to mount it on until a tool makes that folder.
#[derive(Clone, Debug)]
pub(crate) struct AwaitedStore {
    pub(crate) usual: String,
    pub(crate) own: String,
    /// What points a tool at another path, where nobody sees the folder being made.
    variable: Option<&'static str>,
}

/// The folder that holds all the stores.
pub(crate) fn root(world: &World) -> String {
    world.resolve(&path::join(world.home(), ROOT))
}

impl Plan {
    pub(super) fn add_stores(&mut self, world: &World) {
        let root = root(world);
        if self.mode(&root) == Mode::Deny {
            return;
        }
        if world.node(&root) != Node::Folder && fs::create_dir_all(path::to_system(&root)).is_err() {
            return;
        }
        let mut stores = Vec::new();
        for (name, written, shown) in STORES {
            let (variable, written) = self.usual_path(written);
            let Some(usual) = written.map(|written| world.resolve(&written)) else { continue };
            let is_ours_to_cover = self.policy.rule_for(&usual).is_none_or(|rule| {
                rule.origin == Origin::Default && (rule.mode == Mode::Read || rule.yields_to_grant(&usual, world))
            });
            let is_covered =
                stores.iter().any(|(other, ..): &(String, _, _)| other != VAR_TMP && path::covers(other, &usual));
            if !is_ours_to_cover || is_covered || (usual != VAR_TMP && path::covers(&usual, world.home())) {
                continue;
            }
            let own = path::join(&root, name);
            let is_hidden = self.policy.rule_for(&usual).is_some_and(|rule| rule.mode == Mode::Deny);
            if world.node(&usual) == Node::Folder || (is_hidden && world.node(&own) == Node::Folder) {
                stores.push((usual, own, shown));
            } else {
                self.awaited_stores.push(AwaitedStore { usual, own, variable });
            }
        }
        for (usual, own, shown) in stores {
            if world.node(&own) == Node::Folder || fs::create_dir_all(path::to_system(&own)).is_ok() {
                self.add_store(&usual, own, shown, world);
            }
        }
    }

    /// The variable that moves all of the store, and where the store is.
    fn usual_path(&self, written: &'static str) -> (Option<&'static str>, Option<String>) {
        let Some(mut parts) = written.strip_prefix('$').map(|written| written.split('|')) else {
            return (None, Some(written.into()));
        };
        let (variable, default, inner) = (parts.next().unwrap_or_default(), parts.next(), parts.next());
        let value = self.environment.get(variable).filter(|value| value.starts_with('/') && !value.contains(':'));
        let base = value.map(String::as_str).or(default).filter(|base| !base.is_empty());
        (Some(variable), base.map(|base| inner.map_or_else(|| base.into(), |inner| path::join(base, inner))))
    }

    fn add_store(&mut self, usual: &str, own: String, shown: &str, world: &World) {
        if usual != VAR_TMP {
            // What they hide is covered anyway.
            let is_moot = |rule: &Rule| {
                rule.mode == Mode::Deny && rule.origin == Origin::Default && path::covers(usual, &rule.path)
            };
            self.policy.rules.retain(|rule| !is_moot(rule));
        }
        let on_path = self.environment.get("PATH").into_iter().flat_map(|folders| folders.split(':'));
        let on_path = on_path.filter_map(|folder| path::beneath(usual, folder)).filter(|name| !name.is_empty());
        let mut names: Vec<String> = on_path.map(|name| name.strip_suffix("/bin").unwrap_or(name).into()).collect();
        names.extend(shown.split_whitespace().flat_map(|pattern| matches(usual, pattern, world)).take(MOST_SHOWN));
        for name in names {
            let (theirs, ours) = (path::join(usual, &name), path::join(&own, &name));
            match world.node(&theirs) {
                Node::Link(target) => {
                    let folder = path::to_system(path::parent(&ours).unwrap_or(&own)).into_owned();
                    // Without the link, a tool only finds less.
                    if world.resolve(&ours) == ours && fs::create_dir_all(folder).is_ok() {
                        _ = std::os::unix::fs::symlink(path::to_system(&target), path::to_system(&ours));
                    }
                }
                Node::Missing => {}
                // A command could have left a link there, to have the mount made elsewhere.
                _ if world.resolve(&ours) != ours || self.policy.rules.iter().any(|rule| rule.path == theirs) => {}
                _ => self.add(theirs, Mode::Read, Origin::Store),
            }
        }
        self.policy.rules.push(Rule { source: Some(own), ..Rule::new(usual, Mode::Write, Origin::Store) });
    }

    /// Without a supervisor, nobody sees a tool make its folder.
    pub(super) fn point_to_awaited_stores(&mut self) {
        let cache = self
            .policy
            .rules
            .iter()
            .find(|rule| rule.source.as_deref().is_some_and(|own| path::name(own) == "sandbox"));
        let Some(cache) = cache.map(|rule| rule.path.clone()) else { return };
        for AwaitedStore { usual, own, variable } in std::mem::take(&mut self.awaited_stores) {
            let is_all_absent = || path::parent(&usual).is_some_and(|parent| !path::to_system(parent).exists());
            let is_part =
                STORES.iter().any(|(name, written, _)| *name == path::name(&own) && written.matches('|').count() > 1);
            if let Some(variable) = variable.filter(|_| !is_part || is_all_absent()) {
                self.environment.insert(variable.into(), format!("{cache}/{}", variable.to_lowercase()));
            }
        }
    }
}

/// The names beneath `folder` that fit a pattern in which `*` is one whole name. A tool's lock files are left to it.
fn matches(folder: &str, pattern: &str, world: &World) -> Vec<String> {
    let mut found = vec![String::new()];
    for part in pattern.split('/') {
        let beneath = |above: String| {
            let listed = || world.list(&path::join(folder, &above), MOST_SHOWN).unwrap_or_default();
            let is_entry =
                |name: &String| !name.starts_with('.') && world.node(&format!("{folder}/{above}{name}")) != Node::File;
            let names =
                if part == "*" { listed().into_iter().filter(is_entry).collect() } else { vec![part.to_owned()] };
            names.into_iter().map(|name| format!("{above}{name}/")).collect::<Vec<_>>()
        };
        found = found.into_iter().flat_map(beneath).collect();
    }
    found.iter().map(|name| name.trim_end_matches('/').to_owned()).collect()
}
