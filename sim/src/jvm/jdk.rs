//! Finds the JDK, and runs programs to their end.

use std::env;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use super::JvmError;

const OLDEST: u32 = 17;
const KEPT_OUTPUT: u64 = 16 << 10;

/// A JDK that can build and run the runtime.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Jdk {
    /// Its folder.
    pub home: PathBuf,
    /// Its major version.
    pub version: u32,
}

impl Jdk {
    /// The one in `JAVA_HOME`, or else on the path.
    pub fn find() -> Result<Self, JvmError> {
        let home = env::var_os("JAVA_HOME").filter(|home| !home.is_empty());
        let java = home.map_or("java".into(), |home| Path::new(&home).join("bin/java"));
        let mut command = Command::new(&java);
        command.args(["-XshowSettings:properties", "-version"]);
        let ran = run(&mut command, None, Duration::from_secs(60)).map_err(|error| {
            JvmError::NoJdk(format!("`{}` does not run ({error})", java.display()))
        })?;
        Self::described_by(&ran.output).map_err(JvmError::NoJdk)
    }

    fn described_by(properties: &str) -> Result<Self, String> {
        let property = |name: &str| {
            properties.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "))
        };
        let (Some(home), Some(version)) =
            (property("java.home"), property("java.specification.version"))
        else {
            return Err(format!("`java` does not start ({})", last_lines(properties)));
        };
        match version.parse() {
            Ok(version @ OLDEST..) => Ok(Self { home: home.into(), version }),
            _ => Err(format!("the one in {home} is version {version}")),
        }
    }

    pub(super) fn program(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }
}

/// How a program ended.
pub(super) struct Ran {
    /// `None` if a signal or the deadline ended it.
    pub code: Option<i32>,
    /// The end of what it printed.
    pub output: String,
}

/// Runs a program for at most `deadline`. Its standard output goes to `stdout`, if that is given.
pub(super) fn run(
    command: &mut Command,
    stdout: Option<Stdio>,
    deadline: Duration,
) -> io::Result<Ran> {
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stderr(log.try_clone()?);
    let mut child = command.stdout(stdout.unwrap_or(log.try_clone()?.into())).spawn()?;
    let Some(status) = child.wait_timeout(deadline)? else {
        child.kill()?;
        child.wait()?;
        return Ok(Ran {
            code: None,
            output: format!("it did not end in {} s", deadline.as_secs()),
        });
    };
    let mut output = Vec::new();
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(KEPT_OUTPUT)))?;
    log.read_to_end(&mut output)?;
    Ok(Ran { code: status.code(), output: String::from_utf8_lossy(&output).into_owned() })
}

/// What a program said last, without stack frames and on one line.
pub(super) fn last_lines(output: &str) -> String {
    let lines = output.lines().map(str::trim);
    let said: Vec<_> = lines.filter(|line| line.len() > 1 && !line.starts_with("at ")).collect();
    let text = said[said.len().saturating_sub(3)..].join(" ");
    text.chars().filter(|c| !c.is_control()).take(600).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jdk_is_known_by_its_properties_and_an_old_one_is_named() {
        let listing = |version| {
            format!(
                "Property settings:\n    java.home = /opt/my jdk\n    java.specification.version = {version}\n"
            )
        };
        let found = Jdk::described_by(&listing("21"));
        assert_eq!(found, Ok(Jdk { home: "/opt/my jdk".into(), version: 21 }));
        for old in ["1.8", "11"] {
            assert!(Jdk::described_by(&listing(old)).unwrap_err().ends_with(old));
        }
        assert!(Jdk::described_by("Error: no libjvm").unwrap_err().contains("no libjvm"));
    }
}
