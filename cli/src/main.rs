//! The `tandem` binary: arguments, wiring and terminal output.

mod bundles;
mod campaign;
mod client;
mod commands;
mod devices;
mod failure;
mod flow;
mod interrupt;
mod judgement;
mod jvm;
mod kinds;
mod local;
mod output;
mod progress;
mod triage;
mod units;

use std::{env, path::PathBuf, process::ExitCode};

use clap::{
    ArgAction, CommandFactory, FromArgMatches, Parser, ValueEnum, builder::BoolishValueParser,
};
use tandem_report::Destination;
use tandem_shared::{
    outcome::Exit,
    telemetry::{AUDIT, Settings, Telemetry},
};

use crate::{commands::Command, failure::OrBadInput};

const EXIT_CODES: &str = "Exit codes: 0 the app was tested and nothing was wrong, 1 confirmed findings, \
                          2 bad input, 3 incomplete or not really tested.";

/// An Android device farm that finds the bugs that appear when a user changes a setting.
///
/// It also explores apps, compares testing tools, tests exported activities with Intents, and carries
/// tests from one app to another. `tandem demo KIND` shows each kind of campaign: settings, explore,
/// benchmark, intents and transfer.
#[derive(Parser)]
#[command(name = "tandem", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: Logging,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logs and traces")]
struct Logging {
    /// Which logs to write, such as `debug` or `warn,tandem_agent=debug` [default: info for servers, else warn]
    #[arg(long, global = true, env = "TANDEM_LOG", value_name = "FILTER")]
    log: Option<String>,
    /// How to write logs
    #[arg(long, global = true, env = "TANDEM_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Send spans to this OTLP receiver, over gRPC [default: as the standard OTEL_ variables say]
    #[arg(long, global = true, env = "TANDEM_OTLP_ENDPOINT", value_name = "URL")]
    otlp_endpoint: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[tokio::main]
async fn main() -> ExitCode {
    // Our dependencies enable two providers, and rustls will not choose between them.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let matches = with_lenient_switches(Cli::command()).try_get_matches().unwrap_or_else(|error| {
        if let Some(out) =
            intended_out().filter(|out| error.use_stderr() && out.join("junit.xml").exists())
        {
            Destination::claim(&out).into_iter().for_each(|out| out.failed(&error.to_string()));
        }
        error.exit()
    });
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    run(cli).await.unwrap_or_else(|error| failure::explain(&error)).into()
}

/// The report's folder of a command line that cannot be parsed, whose `junit.xml` is now stale.
fn intended_out() -> Option<PathBuf> {
    let words: Vec<_> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let cli = Cli::command();
    let command = words.iter().skip(1).find_map(|word| cli.find_subcommand(word))?;
    let named = words.iter().enumerate().find_map(|(at, word)| match &**word {
        "--out" => words.get(at + 1).map(String::as_str),
        word => word.strip_prefix("--out="),
    });
    let out = named.map(PathBuf::from).or(env::var_os("TANDEM_OUT").map(PathBuf::from));
    let waits = command.get_name() == "submit" && words.iter().any(|word| word == "--wait");
    (waits || matches!(command.get_name(), "run" | "report"))
        .then(|| out.unwrap_or(client::DEFAULT_OUT.into()))
}

/// Lets a switch's environment variable be `1` or `yes`, and not only `true`.
fn with_lenient_switches(command: clap::Command) -> clap::Command {
    command.mut_subcommands(with_lenient_switches).mut_args(|arg| match arg.get_action() {
        ArgAction::SetTrue => arg.value_parser(BoolishValueParser::new()),
        _ => arg,
    })
}

async fn run(Cli { command, logging }: Cli) -> anyhow::Result<Exit> {
    let server = command.server_name();
    let usual_filter = if server.is_some() { "warn,tandem=info" } else { "warn" };
    let mut filter = logging.log.unwrap_or(usual_filter.to_owned());
    if matches!(command, Command::Coordinator(_)) {
        // A quieter log must not lose the audit lines, unless its filter names them.
        filter = format!("{AUDIT}=info,{filter}");
    }
    let telemetry = Telemetry::start(&Settings {
        service: server.unwrap_or("tandem"),
        filter: &filter,
        json: logging.log_format == LogFormat::Json,
        otlp_endpoint: logging.otlp_endpoint.as_deref(),
    })
    .or_bad_input()?;
    let outcome = command.run().await;
    telemetry.finish().await;
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        with_lenient_switches(Cli::command()).debug_assert();
    }

    #[test]
    fn every_option_of_the_farm_is_an_environment_variable_too() {
        let farm = "coordinator agent run demo submit watch report list cancel delete drain devices agents";
        let cli = Cli::command();
        let commands = farm.split(' ').map(|name| cli.find_subcommand(name).expect(name));
        for option in commands.chain([&cli]).flat_map(clap::Command::get_arguments) {
            let Some(long) = option.get_long() else { continue };
            let expected = format!("TANDEM_{}", long.to_uppercase().replace('-', "_"));
            assert_eq!(option.get_env(), Some(expected.as_ref()), "--{long}");
        }
    }
}
