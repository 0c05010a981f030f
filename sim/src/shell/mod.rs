//! A shell that behaves as Android's mksh does.

mod builtins;
mod expand;
pub(crate) mod io;
mod parse;

use std::collections::{BTreeMap, BTreeSet};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bytes::Bytes;
use io::{Input, Sink, Stdio};
use parse::{Body, Command, Job, Pipeline, Redirect, Redirection, Script, SyntaxError, Word};
use tokio_util::sync::CancellationToken;

use crate::android::files::{FileError, resolve};
use crate::commands::{self, Call};
use crate::{Device, Operation};

const MAX_DEPTH: usize = 48;
const MAX_JOBS: usize = 16;
const MAX_PIPELINE: usize = 32;
/// The status of a command whose reader has gone.
pub(crate) const BROKEN_PIPE: u8 = 128 + 13;

type Running<'a> = Pin<Box<dyn Future<Output = u8> + Send + 'a>>;

/// A shell process. A clone is a subshell.
#[derive(Clone)]
pub(crate) struct Shell {
    device: Arc<Device>,
    variables: BTreeMap<String, String>,
    exported: BTreeSet<String>,
    directory: String,
    root: bool,
    status: u8,
    /// Set by `exit`, `break` and `continue` until what they leave has been left.
    leaving: Option<Leaving>,
    exit_on_error: bool,
    /// When, by the device's clock, an enclosing `timeout` ends its command.
    deadline: Option<std::time::Duration>,
    depth: usize,
    /// Each is cancelled when its background job ends.
    jobs: Vec<CancellationToken>,
    /// Whether the invocation is still charged as a plain shell command.
    plain: Arc<AtomicBool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    Shell,
    Loop,
    Iteration,
}

impl Shell {
    /// Runs a command line that came over adb. An empty one reads its commands from standard input.
    pub async fn invoke(device: &Arc<Device>, command: &str, stdio: Stdio) -> u8 {
        device.admit(command).await;
        let mut shell = Self::start(device).await;
        if command.is_empty() {
            shell.converse(&stdio).await
        } else {
            shell.run_text(command, &stdio).await
        }
    }

    /// Runs a command line, and gives its output, its errors and its status.
    pub async fn capture(device: &Arc<Device>, command: &str) -> (Vec<u8>, Vec<u8>, u8) {
        let ((out, stdout), (err, stderr)) = (Input::pipe(), Input::pipe());
        let run = async {
            let stdio =
                Stdio { stdin: Input::of(Bytes::new()), stdout: out, stderr: err, terminal: None };
            Self::start(device).await.run_text(command, &stdio).await
        };
        tokio::join!(stdout.all(), stderr.all(), run)
    }

    async fn start(device: &Arc<Device>) -> Self {
        device.clock.spend(Operation::ShellCommand).await;
        let root = device.android().adbd_is_root;
        let variables = [("EXTERNAL_STORAGE", "/sdcard"), ("TMPDIR", "/data/local/tmp")];
        Self {
            device: device.clone(),
            variables: variables
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
            exported: BTreeSet::new(),
            directory: "/".to_owned(),
            root,
            status: 0,
            leaving: None,
            exit_on_error: false,
            deadline: None,
            depth: 0,
            jobs: Vec::new(),
            plain: Arc::new(AtomicBool::new(true)),
        }
    }

    async fn converse(&mut self, stdio: &Stdio) -> u8 {
        while self.leaving.is_none()
            && let Some(line) = stdio.stdin.line().await
        {
            self.run_text(&String::from_utf8_lossy(&line), stdio).await;
        }
        self.status
    }

    async fn complain(&self, stdio: &Stdio, message: &str, status: u8) -> u8 {
        stdio.stderr.write(&self.device, format!("/system/bin/sh: {message}\n").into()).await;
        status
    }

    async fn unsupported(&self, stdio: &Stdio, what: &'static str) -> u8 {
        self.device.refuse(what);
        self.complain(stdio, &SyntaxError::Unsupported(what).to_string(), 1).await
    }

    async fn run_text(&mut self, text: &str, stdio: &Stdio) -> u8 {
        self.status = match parse::parse(text) {
            Ok(script) => self.run_script(&script, stdio).await,
            Err(SyntaxError::Unsupported(what)) => self.unsupported(stdio, what).await,
            Err(error) => self.complain(stdio, &error.to_string(), 1).await,
        };
        self.status
    }

    fn run_script<'a>(&'a mut self, script: &'a Script, stdio: &'a Stdio) -> Running<'a> {
        Box::pin(async move {
            if self.depth == MAX_DEPTH {
                self.leaving = Some(Leaving::Shell);
                return self.unsupported(stdio, "shells nested this deep").await;
            }
            self.depth += 1;
            for job in script {
                if self.leaving.is_some() {
                    break;
                }
                self.status = if job.background {
                    self.detach(job, stdio).await
                } else {
                    self.run_job(job, stdio).await
                };
            }
            self.depth -= 1;
            self.status
        })
    }

    async fn detach(&mut self, job: &Job, stdio: &Stdio) -> u8 {
        self.jobs.retain(|job| !job.is_cancelled());
        if self.jobs.len() == MAX_JOBS {
            return self.unsupported(stdio, "more than 16 background jobs").await;
        }
        let (mut shell, script) = (self.clone(), vec![Job { background: false, ..job.clone() }]);
        let stdio = Stdio { stdin: Input::of(Bytes::new()), ..stdio.clone() };
        let (done, cut) = (CancellationToken::new(), self.device.streams());
        self.jobs.push(done.clone());
        self.device.hub.spawn(async move {
            let _done = done.drop_guard();
            cut.run_until_cancelled(shell.run_script(&script, &stdio)).await
        });
        0
    }

    async fn run_job(&mut self, job: &Job, stdio: &Stdio) -> u8 {
        for (index, (after_success, pipeline)) in job.pipelines.iter().enumerate() {
            if self.leaving.is_none()
                && after_success.is_none_or(|wanted| wanted == (self.status == 0))
            {
                self.status = self.run_pipeline(pipeline, stdio).await;
                if self.exit_on_error
                    && self.status != 0
                    && !pipeline.negated
                    && index + 1 == job.pipelines.len()
                {
                    self.leaving = Some(Leaving::Shell);
                }
            }
        }
        self.status
    }

    async fn run_pipeline(&mut self, pipeline: &Pipeline, stdio: &Stdio) -> u8 {
        let status = match &pipeline.commands[..] {
            [only] => self.run_command(only, stdio).await,
            commands if commands.len() > MAX_PIPELINE => {
                self.unsupported(stdio, "a pipeline this long").await
            }
            commands => self.run_piped(commands, stdio.clone()).await,
        };
        if pipeline.negated { u8::from(status == 0) } else { status }
    }

    fn run_piped<'a>(&'a self, commands: &'a [Command], stdio: Stdio) -> Running<'a> {
        Box::pin(async move {
            let Some((first, rest)) = commands.split_first() else { return 0 };
            let mut subshell = self.clone();
            if rest.is_empty() {
                return subshell.run_command(first, &stdio).await;
            }
            let (sink, stdin) = Input::pipe();
            let writing = Stdio { stdout: sink, ..stdio.clone() };
            let write = async move { subshell.run_command(first, &writing).await };
            tokio::join!(write, self.run_piped(rest, Stdio { stdin, ..stdio })).1
        })
    }

    async fn run_command(&mut self, command: &Command, stdio: &Stdio) -> u8 {
        let words = match &command.body {
            Body::Simple { words, .. } | Body::For { words, .. } => {
                self.expand_all(words, stdio).await
            }
            _ => Vec::new(),
        };
        let mut stdio = stdio.clone();
        for redirection in &command.redirections {
            if let Err(message) = self.redirect(redirection, &mut stdio).await {
                return self.complain(&stdio, &message, 1).await;
            }
        }
        let stdio = &stdio;
        match &command.body {
            Body::Simple { assignments, .. } => self.run_simple(assignments, &words, stdio).await,
            Body::Group { script, subshell: true } => self.clone().run_script(script, stdio).await,
            Body::Group { script, subshell: false } => self.run_script(script, stdio).await,
            Body::If { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.holds(condition, stdio).await {
                        return self.run_script(body, stdio).await;
                    }
                }
                if otherwise.is_empty() && self.leaving.is_none() {
                    0
                } else {
                    self.run_script(otherwise, stdio).await
                }
            }
            Body::While { condition, expected, body } => {
                let mut status = 0;
                while self.holds(condition, stdio).await == *expected && self.leaving.is_none() {
                    status = self.run_script(body, stdio).await;
                    if !self.goes_round_again().await {
                        break;
                    }
                }
                status
            }
            Body::For { variable, body, .. } => {
                let mut status = 0;
                for word in words {
                    self.variables.insert(variable.clone(), word);
                    status = self.run_script(body, stdio).await;
                    if !self.goes_round_again().await {
                        break;
                    }
                }
                status
            }
        }
    }

    async fn holds(&mut self, condition: &Script, stdio: &Stdio) -> bool {
        let exit_on_error = std::mem::take(&mut self.exit_on_error);
        let status = self.run_script(condition, stdio).await;
        self.exit_on_error = exit_on_error;
        status == 0
    }

    async fn goes_round_again(&mut self) -> bool {
        // A loop that never waits must still notice that its stream has closed.
        tokio::task::yield_now().await;
        let again = matches!(self.leaving, None | Some(Leaving::Iteration));
        self.leaving.take_if(|leaving| *leaving != Leaving::Shell);
        again
    }

    async fn run_simple(
        &mut self,
        assignments: &[(String, Word)],
        words: &[String],
        stdio: &Stdio,
    ) -> u8 {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        if assignments.is_empty() {
            return self.run_words(&words, stdio).await;
        }
        let mut scope = self.clone();
        let mut status = 0;
        for (name, word) in assignments {
            let (value, substituted) = scope.expand_whole(word, stdio).await;
            status = substituted.unwrap_or(status);
            scope.variables.insert(name.clone(), value);
            scope.exported.insert(name.clone());
        }
        if words.is_empty() {
            self.variables = scope.variables;
            return status;
        }
        let status = scope.run_words(&words, stdio).await;
        self.leaving = scope.leaving;
        status
    }

    async fn run_program(&mut self, name: &str, arguments: &[&str], stdio: &Stdio) -> u8 {
        let classpath =
            self.variables.get("CLASSPATH").filter(|_| self.exported.contains("CLASSPATH"));
        let call = Call {
            device: &self.device,
            stdio,
            root: self.root,
            directory: &self.directory,
            classpath: classpath.map(String::as_str),
            plain: &self.plain,
            deadline: self.deadline,
        };
        match commands::run(&call, name, arguments).await {
            Some(status) => status,
            None => self.not_found(name, stdio).await,
        }
    }

    async fn not_found(&self, name: &str, stdio: &Stdio) -> u8 {
        let reason =
            if self.device.api() >= 29 { "inaccessible or not found" } else { "not found" };
        self.complain(stdio, &format!("{name}: {reason}"), 127).await
    }

    async fn redirect(
        &mut self,
        redirection: &Redirection,
        stdio: &mut Stdio,
    ) -> Result<(), String> {
        let target = self.expand_whole(&redirection.target, stdio).await.0;
        let path = resolve(&self.directory, &target);
        let sink = match (redirection.kind, target.as_str()) {
            (Redirect::Read, _) => {
                let data = if path == "/dev/null" {
                    Ok(Bytes::new())
                } else {
                    self.device.android().files.read(&path, self.root)
                };
                stdio.stdin =
                    Input::of(data.map_err(|error| format!("can't open {target}: {error}"))?);
                return Ok(());
            }
            (Redirect::Duplicate, "1") => stdio.stdout.clone(),
            (Redirect::Duplicate, "2") => stdio.stderr.clone(),
            (Redirect::Duplicate, "-") => Sink::Null,
            (Redirect::Duplicate, _) => return Err(format!(">&{target} : bad file descriptor")),
            (kind, _) => {
                let opened = stdio.open(&self.device, path, kind == Redirect::Append, self.root);
                opened.map_err(|error: FileError| format!("can't create {target}: {error}"))?
            }
        };
        if redirection.descriptor == 2 || redirection.kind == Redirect::WriteBoth {
            stdio.stderr = sink.clone();
        }
        if redirection.descriptor == 1 {
            stdio.stdout = sink;
        }
        Ok(())
    }
}
