//! The testing tools and login scripts that an agent may run for a `benchmark` campaign.
//!
//! They are declared in a file of the agent's own. A campaign only names them, so whoever can submit
//! one cannot choose what runs on the agent's host.

mod host;
mod template;

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use tandem_shared::kinds::benchmark::{EXPLORERS, Offer};

pub(crate) use host::Family;
pub(crate) use template::{Template, Values};

const BUILT_IN: &str = include_str!("built-in.toml");
const MAX_BYTES: usize = 256 << 10;
/// Each becomes a label, and a device's description has a limited size.
const MAX_DECLARED: usize = 24;

/// Why a file of declarations cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the tools of {}: {problem}", path.display())]
pub struct ToolsError {
    path: PathBuf,
    problem: String,
}

/// What an agent offers. The default is Monkey and Tandem's explorer.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    format: u32,
    #[serde(default)]
    tools: BTreeMap<String, Tool>,
    #[serde(default)]
    logins: BTreeMap<String, Login>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    Host,
    Device,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tool {
    pub on: Place,
    pub command: Vec<Template>,
    #[serde(default)]
    pub env: BTreeMap<String, Template>,
    /// On the host: where its commands run, and where relative paths lead from.
    #[serde(default)]
    pub directory: PathBuf,
    /// Written in `{work}`, by name.
    #[serde(default)]
    pub files: BTreeMap<String, Template>,
    /// A command for the host, before anything is pushed.
    #[serde(default)]
    pub before: Vec<Template>,
    /// The file for each path on the device.
    #[serde(default)]
    pub push: BTreeMap<String, Template>,
    /// Files on the device to move into the result folder.
    #[serde(default)]
    pub collect: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Login {
    pub command: Vec<Template>,
    #[serde(default)]
    pub directory: PathBuf,
}

impl Default for Tools {
    fn default() -> Self {
        Self::parse(BUILT_IN, Path::new("/")).expect("the built-in declarations are valid")
    }
}

impl Tools {
    /// Adds a file's declarations to the built-in ones. One whose files are not on this host is left
    /// out, with a warning.
    pub fn read(path: &Path) -> Result<Self, ToolsError> {
        let read = || {
            let text = tandem_shared::text::read_file(path, MAX_BYTES)
                .map_err(|error| error.to_string())?;
            let path = std::path::absolute(path).map_err(|error| error.to_string())?;
            Self::parse(&text, path.parent().unwrap_or(&path))
        };
        let mut declared = read().map_err(|problem| ToolsError { path: path.into(), problem })?;
        let is_here = |name: &str, lacking: Option<PathBuf>| {
            lacking
                .inspect(|it| tracing::warn!("{name} is not offered: there is no {}", it.display()))
                .is_none()
        };
        declared.tools.retain(|name, tool| is_here(name, tool.lacking()));
        declared.logins.retain(|name, it| is_here(name, lacking(&it.directory, &it.command)));
        let mut tools = Self::default().tools;
        tools.append(&mut declared.tools);
        Ok(Self { tools, ..declared })
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        let mut file: Self = toml::from_str(text).map_err(|error| error.to_string())?;
        if file.format != 1 {
            return Err(format!("it has format {}, and this release reads format 1", file.format));
        }
        if file.tools.len() + file.logins.len() > MAX_DECLARED {
            return Err(format!("it declares more than {MAX_DECLARED} tools and login scripts"));
        }
        if let Some(fault) =
            file.tools.keys().chain(file.logins.keys()).find_map(|it| Offer::fault_in(it))
        {
            return Err(format!("it {fault}"));
        }
        for (name, tool) in &mut file.tools {
            tool.check(name).map_err(|problem| format!("`tools.{name}` {problem}"))?;
            tool.directory = folder.join(&tool.directory);
        }
        for (name, login) in &mut file.logins {
            if login.command.is_empty() {
                return Err(format!("`logins.{name}` has an empty `command`"));
            }
            login.directory = folder.join(&login.directory);
        }
        Ok(file)
    }

    /// What devices are labelled with, for a campaign's cells to select them by.
    pub(crate) fn labels(&self) -> impl Iterator<Item = (String, String)> {
        let tools = self.tools.keys().map(String::as_str).chain(EXPLORERS);
        let logins = self.logins.keys().map(|name| Offer::Login.label(name));
        tools.map(|name| Offer::Tool.label(name)).chain(logins)
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name)
    }

    pub(crate) fn login(&self, name: &str) -> Option<&Login> {
        self.logins.get(name)
    }
}

impl Tool {
    fn check(&self, name: &str) -> Result<(), String> {
        let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains('/');
        // What is pushed or collected is removed afterwards.
        let is_scratch = |path: &&String| {
            let inside = path.strip_prefix("/sdcard/").or(path.strip_prefix("/data/local/tmp/"));
            inside.is_some_and(|inside| inside.split('/').all(is_plain))
        };
        if EXPLORERS.contains(&name) {
            Err("has the name of Tandem's own explorer; choose another".to_owned())
        } else if ["logcat", "login"].contains(&name.to_lowercase().as_str()) {
            Err("would share its log's name with another of a run; choose another".to_owned())
        } else if self.command.is_empty() {
            Err("has an empty `command`".to_owned())
        } else if let Some(file) = self.files.keys().find(|file| !is_plain(file)) {
            Err(format!("has `{file}` in `files`; give a name without a folder"))
        } else if let Some(path) = self.push.keys().chain(&self.collect).find(|it| !is_scratch(it))
        {
            Err(format!(
                "names `{path}`; give a file's whole path under /sdcard/ or /data/local/tmp/"
            ))
        } else {
            Ok(())
        }
    }

    /// Something that it needs and this host does not have.
    fn lacking(&self) -> Option<PathBuf> {
        let mut pushed =
            self.push.values().filter_map(|file| Some(self.directory.join(file.constant()?)));
        let command = if self.on == Place::Host { &self.command[..] } else { &[] };
        lacking(&self.directory, command)
            .or_else(|| lacking(&self.directory, &self.before))
            .or_else(|| pushed.find(|file| !file.is_file()))
    }
}

/// The folder or the program of a command, if it is not there.
fn lacking(directory: &Path, command: &[Template]) -> Option<PathBuf> {
    if !directory.is_dir() {
        return Some(directory.to_owned());
    }
    let program = command.first()?.constant()?;
    if program.contains('/') {
        return Some(directory.join(program)).filter(|program| !program.is_file());
    }
    let path = env::var_os("PATH").unwrap_or_default();
    (!env::split_paths(&path).any(|folder| folder.join(&program).is_file())).then(|| program.into())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_the_shipped_tools_that_are_installed_are_offered() {
        let folder = tempfile::tempdir().unwrap();
        let shipped = include_str!("../../../examples/themis/tools.toml");
        assert_eq!(Tools::parse(shipped, folder.path()).unwrap().tools.len(), 8);
        let path = folder.path().join("tools.toml");
        fs::write(&path, format!("\u{feff}{}", shipped.replace('\n', "\r\n"))).unwrap();
        fs::create_dir(folder.path().join("ape")).unwrap();
        fs::write(folder.path().join("ape/ape.jar"), "").unwrap();
        let labels: Vec<_> = Tools::read(&path).unwrap().labels().map(|label| label.0).collect();
        assert_eq!(labels, ["tool.ape", "tool.monkey", "tool.tandem", "tool.tandem-random"]);
    }

    #[test]
    fn a_wrong_declaration_is_refused_with_its_cause() {
        for (declared, cause) in [
            ("a = { on = 'host', command = [] }", "empty `command`"),
            ("a = { on = 'host', command = ['x', '{serail}'] }", "did you mean `{serial}`"),
            ("a = { on = 'host', command = ['x'], collect = ['/sdcard/..'] }", "whole path"),
            ("a = { on = 'host', command = ['x'], files = { '../a' = '' } }", "without a folder"),
            ("a = { on = 'host', comand = ['x'] }", "unknown field `comand`"),
            ("'a/b' = { on = 'host', command = ['x'] }", "the name `a/b`"),
            ("tandem = { on = 'host', command = ['x'] }", "own explorer"),
        ] {
            let problem = Tools::parse(&format!("format = 1\n[tools]\n{declared}"), Path::new("/"));
            assert!(
                problem.as_ref().is_err_and(|it| it.contains(cause)),
                "{declared}: {problem:?}"
            );
        }
    }
}
