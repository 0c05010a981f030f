//! Loads a Maestro flow and the flows that it runs into one list of instructions.

mod commands;
#[cfg(test)]
mod tests;
mod values;
mod yaml;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
};

use commands::Call;
use tandem_shared::{
    flow::{Command, Flow, Instruction, OPTIONAL_TIMEOUT},
    text,
};
use values::Variables;
use yaml::{Node, Problem, Value};

const LARGEST_FILE: usize = 256 << 10;
/// Counts each command as often as `runFlow` and `repeat` reach it.
const MAX_COMMANDS: usize = 5000;
const MAX_NESTING: usize = 30;

/// Why a flow cannot be played.
#[derive(Debug, thiserror::Error)]
#[error("{}:{line}: {problem}", file.display())]
pub struct FlowError {
    file: PathBuf,
    line: usize,
    problem: String,
}

/// Whether a test's file is a flow, going by its name.
pub fn is_flow(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
}

/// `env` has the values of its variables.
pub fn load(path: &Path, env: &BTreeMap<String, String>) -> Result<Flow, FlowError> {
    let mut loader = Loader::default();
    let loaded =
        loader.file(path, 1, &Variables::new(env)).and_then(|()| match loader.instructions.len() {
            0 => Err(Problem(1, "it has no command that Tandem would play".to_owned())),
            _ => Ok(()),
        });
    match loaded {
        Ok(()) => Ok(Flow { file: name_of(path), instructions: loader.instructions }),
        Err(Problem(line, problem)) => {
            let file = loader.open.pop().unwrap_or(path.to_owned());
            Err(FlowError { file, line, problem: crate::output::plain(&problem) })
        }
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[derive(Default)]
struct Loader {
    instructions: Vec<Instruction>,
    /// The files that are being loaded. After an error, the last is the one at fault.
    open: Vec<PathBuf>,
    parsed: HashMap<PathBuf, Rc<Vec<Node>>>,
    /// The ids by which the flows' headers name the app.
    app_ids: Vec<String>,
    commands: usize,
    nesting: usize,
    /// The flow has stopped the app, and has yet to start it again.
    is_stopped: bool,
}

impl Loader {
    /// `line` is where the file is named.
    fn file(&mut self, path: &Path, line: usize, variables: &Variables) -> Result<(), Problem> {
        let unreadable = |error: &dyn ToString| {
            Problem(line, format!("cannot read {}: {}", path.display(), error.to_string()))
        };
        let real = path.canonicalize().map_err(|error| unreadable(&error))?;
        if self.open.iter().any(|open| open.canonicalize().is_ok_and(|open| open == real)) {
            return Err(Problem(line, format!("{} runs itself", path.display())));
        } else if !real.is_file() {
            return Err(unreadable(&"it is not a file"));
        }
        let known = self.parsed.get(&real).cloned();
        let text = known.is_none().then(|| text::read_file(path, LARGEST_FILE)).transpose();
        let text = text.map_err(|error| unreadable(&error))?.unwrap_or_default();
        self.open.push(path.to_owned());
        let documents = known.map_or_else(|| yaml::parse(&text).map(Rc::new), Ok)?;
        self.parsed.insert(real, documents.clone());
        let mut documents =
            documents.iter().filter(|it| !matches!(it.value, Value::Null)).peekable();
        let header = documents.next_if(|it| matches!(it.value, Value::Map(_)));
        let (Some(body), None) = (documents.next(), documents.peek()) else {
            return Err(Problem(
                documents.next().map_or(1, |it| it.line),
                "expected a header, a line `---`, and one list of commands".to_owned(),
            ));
        };
        let mut keys = header.map(Node::keys).transpose()?;
        let [id, env, start, end] =
            ["appId", "env", "onFlowStart", "onFlowComplete"].map(|key| keys.as_mut()?.take(key));
        self.app_ids.extend(id.and_then(|id| id.text().ok()).map(str::to_owned));
        let variables = variables.with(env)?;
        for list in start.into_iter().chain([body]).chain(end) {
            self.block(list, &variables)?;
        }
        self.open.pop();
        Ok(())
    }

    fn block(&mut self, list: &Node, variables: &Variables) -> Result<(), Problem> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return list.wrong(format!("flows are nested more than {MAX_NESTING} deep"));
        }
        self.count(list)?;
        list.list()?.iter().try_for_each(|item| self.command(item, variables))?;
        self.nesting -= 1;
        Ok(())
    }

    fn count(&mut self, node: &Node) -> Result<(), Problem> {
        self.commands += 1;
        match self.commands.max(self.instructions.len()) {
            ..=MAX_COMMANDS => Ok(()),
            _ => node.wrong(format!("the flow comes to more than {MAX_COMMANDS} commands")),
        }
    }

    fn command(&mut self, node: &Node, variables: &Variables) -> Result<(), Problem> {
        self.count(node)?;
        let nothing = Node { line: node.line, value: Value::Null };
        let (name, argument) = match &node.value {
            Value::Text(name) => (name.as_str(), &nothing),
            Value::Map(pair) if pair.len() == 2 => (pair[0].text()?, &pair[1]),
            _ => return node.wrong("expected one command; indent its keys further than its name"),
        };
        let (mut keys, short) = argument.keys_or_text()?;
        keys.ignore(&["label", "waitToSettleTimeoutMs"]);
        let is_optional = variables.flag(keys.take("optional"))?.unwrap_or(false);
        let (first, mut call) =
            (self.instructions.len(), Call { name, node, keys, short, is_optional, variables });
        match name {
            "runFlow" | "retry" => self.run_flow(&mut call)?,
            "repeat" => self.repeat(&mut call)?,
            "launchApp" | "stopApp" | "killApp" | "clearState" => self.start_or_stop(&mut call)?,
            _ => {
                let commands = call.commands();
                // A key that is not known says more than the one that is then missing.
                if commands.as_ref().is_err_and(|Problem(_, why)| why.contains("names no widget")) {
                    return call.keys.finish(&format!("`{name}`")).and(commands.map(drop));
                }
                commands?.into_iter().try_for_each(|command| self.add(node, command))?
            }
        }
        if is_optional {
            self.skip_to_here(first..self.instructions.len());
        }
        call.keys.finish(&format!("`{name}`"))
    }

    fn add(&mut self, node: &Node, command: Command) -> Result<(), Problem> {
        if std::mem::take(&mut self.is_stopped) {
            match command {
                Command::Open(_) => self.add(node, Command::Restart)?,
                _ => return node.wrong("the app has been stopped; put `launchApp` before this"),
            }
        }
        let file = self.open.last().map(|path| name_of(path)).unwrap_or_default();
        self.instructions.push(Instruction {
            place: format!("{file}:{}", node.line),
            command,
            on_failure: None,
        });
        Ok(())
    }

    /// Has the flow go on after its last instruction so far, if one of these fails.
    fn skip_to_here(&mut self, positions: impl IntoIterator<Item = usize>) {
        let end = self.instructions.len();
        for position in positions {
            self.instructions[position].on_failure.get_or_insert(end - position - 1);
        }
    }

    /// Adds the checks of a condition, and gives their positions. None if it is known to be false.
    fn condition(
        &mut self,
        node: Option<&Node>,
        variables: &Variables,
    ) -> Result<Option<Vec<usize>>, Problem> {
        let Some(node) = node else { return Ok(Some(Vec::new())) };
        let mut keys = node.keys()?;
        keys.ignore(&["label", "optional"]);
        let [platform, truth] =
            ["platform", "true"].map(|key| keys.take(key).map(|it| variables.text(it)));
        let is_false = |value: String| {
            ["", "false", "0", "null", "undefined"].contains(&&*value.trim().to_lowercase())
        };
        if platform.transpose()?.is_some_and(|it| !it.eq_ignore_ascii_case("android"))
            || truth.transpose()?.is_some_and(is_false)
        {
            return Ok(None);
        }
        let first = self.instructions.len();
        Call::checks(variables, &mut keys, OPTIONAL_TIMEOUT)?
            .into_iter()
            .try_for_each(|it| self.add(node, it))?;
        keys.finish("a condition")?;
        Ok(Some((first..self.instructions.len()).collect()))
    }

    fn run_flow(&mut self, call: &mut Call<'_>) -> Result<(), Problem> {
        call.keys.ignore(&["maxRetries"]);
        let [file, commands, when, env] =
            ["file", "commands", "when", "env"].map(|key| call.keys.take(key));
        let Some(checks) = self.condition(when, call.variables)? else { return Ok(()) };
        let variables = call.variables.with(env)?;
        match (file.or(call.short), commands) {
            (Some(file), None) => {
                let folder =
                    self.open.last().and_then(|path| path.parent()).unwrap_or(Path::new(""));
                self.file(&folder.join(call.variables.text(file)?), file.line, &variables)?
            }
            (None, Some(commands)) => self.block(commands, &variables)?,
            _ => return call.node.wrong("give either `file` or `commands`"),
        }
        self.skip_to_here(checks);
        Ok(())
    }

    fn repeat(&mut self, call: &mut Call<'_>) -> Result<(), Problem> {
        let times: Option<usize> =
            call.variables.parse(call.keys.take("times"), "a number of times")?;
        let (condition, first, mut checks) =
            (call.keys.take("while"), self.instructions.len(), Vec::new());
        let Some(commands) = call.keys.take("commands") else {
            return call.node.wrong("`repeat` needs `commands`");
        };
        for _ in 0..times.unwrap_or(1) {
            let Some(more) = self.condition(condition, call.variables)? else { return Ok(()) };
            checks.extend(more);
            self.block(commands, call.variables)?;
        }
        if times.is_none() && checks.is_empty() {
            return call
                .node
                .wrong("this never ends; give `times`, or `while` with `visible` or `notVisible`");
        } else if times.is_none() {
            self.add(call.node, Command::Again(self.instructions.len() - first))?;
        }
        self.skip_to_here(checks);
        Ok(())
    }

    /// Tandem has reset the app and opened it before the flow begins.
    fn start_or_stop(&mut self, call: &mut Call<'_>) -> Result<(), Problem> {
        call.keys.ignore(&["clearKeychain"]);
        let id = call.keys.take("appId").or(call.short).map(Node::text).transpose()?;
        if id.is_some_and(|id| {
            !id.contains("${") && !self.app_ids.iter().any(|own| own == id || own.contains("${"))
        }) {
            return call.node.wrong("Tandem starts and stops only the app that it tests");
        }
        let permissions = call.keys.take("permissions").map(Node::keys).transpose()?;
        for (_, answer) in permissions.into_iter().flat_map(yaml::Keys::rest) {
            if !call.variables.text(answer)?.eq_ignore_ascii_case("allow") {
                return answer.wrong(
                    "Tandem grants every permission, and revokes them by its own strategies",
                );
            }
        }
        let clears =
            call.variables.flag(call.keys.take("clearState"))?.unwrap_or(call.name == "clearState");
        let stops = call.variables.flag(call.keys.take("stopApp"))?.unwrap_or(true);
        if self.instructions.iter().all(|it| matches!(it.command, Command::Check { .. })) {
            return Ok(());
        } else if clears {
            return call.node.wrong(
                "Tandem clears the app's data only before the first action; split the flow here",
            );
        }
        let was_stopped = std::mem::replace(&mut self.is_stopped, call.name != "launchApp");
        match call.name == "launchApp" && (stops || was_stopped) {
            true => self.add(call.node, Command::Restart),
            false => Ok(()),
        }
    }
}
