//! The commands that act on the shell itself, or run another command.

use std::time::Duration;

use super::io::Stdio;
use super::parse::is_name;
use super::{BROKEN_PIPE, Leaving, Running, Shell};
use crate::android::files::resolve;
use crate::commands;

impl Shell {
    pub(super) fn run_words<'a>(
        &'a mut self,
        words: &'a [&'a str],
        stdio: &'a Stdio,
    ) -> Running<'a> {
        Box::pin(async move {
            if self.depth == super::MAX_DEPTH {
                return self.unsupported(stdio, "commands nested this deep").await;
            }
            let Some((path, arguments)) = words.split_first() else { return 0 };
            let name = ["/system/bin/", "/system/xbin/"]
                .iter()
                .find_map(|bin| path.strip_prefix(bin))
                .unwrap_or(path);
            self.depth += 1;
            let status = self.run_named(name, arguments, stdio).await;
            self.depth -= 1;
            if status == BROKEN_PIPE && name == "echo" {
                self.leaving = Some(Leaving::Shell);
            }
            status
        })
    }

    async fn run_named(&mut self, name: &str, arguments: &[&str], stdio: &Stdio) -> u8 {
        match (name, arguments) {
            (":" | "true", _) => 0,
            ("false", _) => 1,
            ("exit", []) => self.leave(Leaving::Shell, self.status),
            ("exit", [status]) => {
                self.leave(Leaving::Shell, status.parse::<i64>().map_or(1, |status| status as u8))
            }
            ("break", []) => self.leave(Leaving::Loop, 0),
            ("continue", []) => self.leave(Leaving::Iteration, 0),
            ("exec", [_, ..]) => {
                let status = self.run_words(arguments, stdio).await;
                self.leave(Leaving::Shell, status)
            }
            ("export", [_, ..]) => {
                arguments.iter().for_each(|argument| self.export(argument));
                0
            }
            ("unset", _) => {
                self.variables.retain(|name, _| !arguments.contains(&name.as_str()));
                0
            }
            ("set", [option @ ("-e" | "+e")]) => {
                self.exit_on_error = *option == "-e";
                0
            }
            ("cd", [path]) => self.change_directory(path, stdio).await,
            ("pwd", []) => self.print(format!("{}\n", self.directory), stdio).await,
            ("read", ["-r", variable] | [variable]) if is_name(variable) => {
                let Some(line) = stdio.stdin.line().await else { return 1 };
                self.variables.insert(
                    (*variable).to_owned(),
                    String::from_utf8_lossy(&line).trim().to_owned(),
                );
                0
            }
            ("wait", []) => {
                for job in std::mem::take(&mut self.jobs) {
                    job.cancelled().await;
                }
                0
            }
            ("command", ["-v", program]) | ("which", [program]) => match *program {
                "su" if self.device.config.rooted => {
                    self.print("/system/xbin/su\n".to_owned(), stdio).await
                }
                _ if commands::exists(program) => {
                    self.print(format!("/system/bin/{program}\n"), stdio).await
                }
                _ => 1,
            },
            ("eval", _) => self.run_text(&arguments.join(" "), stdio).await,
            ("sh", ["-c", script]) => self.child().run_text(script, stdio).await,
            ("sh", []) => self.child().converse(stdio).await,
            ("toybox" | "nohup" | "setsid" | "command", [_, ..]) => {
                self.run_words(arguments, stdio).await
            }
            ("env", [_, ..]) => {
                let (settings, words) = arguments
                    .split_at(arguments.iter().take_while(|word| word.contains('=')).count());
                let mut child = self.child();
                settings.iter().for_each(|setting| child.export(setting));
                child.run_words(words, stdio).await
            }
            ("timeout", [seconds, words @ ..]) if let Some(limit) = commands::seconds(seconds) => {
                self.run_for(limit, words, stdio).await
            }
            ("su", _) => self.switch_user(arguments, stdio).await,
            _ => self.run_program(name, arguments, stdio).await,
        }
    }

    fn leave(&mut self, what: Leaving, status: u8) -> u8 {
        self.leaving = Some(what);
        status
    }

    fn export(&mut self, argument: &str) {
        let (name, value) =
            argument.split_once('=').map_or((argument, None), |(name, value)| (name, Some(value)));
        self.variables.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        self.exported.insert(name.to_owned());
    }

    /// A new shell process, which sees only exported variables.
    fn child(&self) -> Self {
        let mut child = Self { exit_on_error: false, jobs: Vec::new(), ..self.clone() };
        child.variables.retain(|name, _| self.exported.contains(name));
        child
    }

    async fn print(&self, text: String, stdio: &Stdio) -> u8 {
        if stdio.stdout.write(&self.device, text.into()).await { 0 } else { BROKEN_PIPE }
    }

    async fn change_directory(&mut self, path: &str, stdio: &Stdio) -> u8 {
        let directory = resolve(&self.directory, path);
        let listed = self.device.android().files.children(&directory, true).map(drop);
        match listed {
            Ok(()) => self.directory = directory,
            Err(error) => {
                return self.complain(stdio, &format!("cd: {directory}: {error}"), 2).await;
            }
        }
        0
    }

    async fn run_for(&mut self, limit: Duration, words: &[&str], stdio: &Stdio) -> u8 {
        const TIMED_OUT: u8 = 124;
        let start = self.device.clock.now();
        let mut child = Self { deadline: start.checked_add(limit), ..self.child() };
        let status = tokio::time::timeout(limit, child.run_words(words, stdio)).await.ok();
        // Time that was skipped counts too.
        status.filter(|_| self.device.clock.now() - start <= limit).unwrap_or(TIMED_OUT)
    }

    /// AOSP's `su`, which takes a user and a command, and has no `-c`.
    async fn switch_user(&mut self, arguments: &[&str], stdio: &Stdio) -> u8 {
        let mut child = Self { root: true, ..self.child() };
        match arguments {
            _ if !self.device.config.rooted => self.not_found("su", stdio).await,
            [] | ["0" | "root"] => child.converse(stdio).await,
            ["0" | "root", words @ ..] => child.run_words(words, stdio).await,
            [user, ..] => {
                stdio
                    .stderr
                    .write(&self.device, format!("su: invalid uid/gid '{user}'\n").into())
                    .await;
                1
            }
        }
    }
}
