//! `tandem setup`: fetches the on-device helpers, and builds the runtime of JVM devices.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde_json::json;
use tandem_agent::helpers::{Helper, Helpers, SENDER};
use tandem_shared::outcome::Exit;

use crate::{
    failure::{OrBadInput, bad_input},
    jvm::CacheArgs,
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// Use no network, and take a helper from this file: u2.jar, the settings APK, or the wheel
    /// or npm tarball that holds it
    #[arg(long, value_name = "FILE", env = "TANDEM_FROM")]
    from: Vec<PathBuf>,
    /// Where to keep them; other commands look in $TANDEM_HELPERS [default:
    /// ~/.local/share/tandem/helpers]
    #[arg(long, env = "TANDEM_HELPERS")]
    dir: Option<PathBuf>,
    /// Set up only JVM devices, and fail if the JDK or Maven is missing
    #[arg(long, conflicts_with_all = ["from", "no_jvm"])]
    jvm: bool,
    /// Leave JVM devices out
    #[arg(long)]
    no_jvm: bool,
    #[command(flatten)]
    cache: CacheArgs,
    /// Print the result as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

/// The sender is built with the runtime, whose parts it needs.
fn keep_sender(runtime: &Path, dir: &Path) -> anyhow::Result<()> {
    let copy = |()| fs::copy(runtime.join(tandem_sim::jvm::SENDER), dir.join(SENDER)).map(drop);
    fs::create_dir_all(dir)
        .and_then(copy)
        .with_context(|| format!("cannot write in {}", dir.display()))
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let dir = args.dir.or_else(Helpers::default_dir);
    let dir = dir.ok_or_else(|| bad_input("there is no home folder; give --dir"))?;
    for file in &args.from {
        Helper::import(file, &dir).or_bad_input()?;
    }
    let mut exit = Exit::Clean;
    let present = Helpers::in_dir(&dir);
    let wanted =
        |helper: &Helper| args.from.is_empty() && !args.jvm && present.path(*helper).is_none();
    for helper in Helper::ALL.into_iter().filter(wanted) {
        output::note(format_args!("Fetching {}", helper.package()));
        // Either helper is of use without the other.
        if let Err(error) = helper.fetch(&dir).await {
            output::note(format_args!("error: {}", output::plain(&error.to_string())));
            exit = Exit::Incomplete;
        }
    }

    let mut runtime = None;
    if args.from.is_empty() && !args.no_jvm {
        match args.cache.build().await? {
            Ok(folder) => {
                if !args.jvm {
                    keep_sender(&folder, &dir)?;
                }
                runtime = Some(folder.display().to_string());
            }
            Err(error) if error.is_bad_input() && args.jvm => return Err(error).or_bad_input(),
            // A host with emulators can do without both.
            Err(error) if !args.jvm => output::note(format_args!(
                "JVM devices and the sender of Intents are left out: {error}"
            )),
            Err(error) => return Err(error.into()),
        }
    }

    let helpers = Helpers::in_dir(&dir);
    if args.json {
        let list = Helper::ALL.map(|helper| {
            json!({
                "package": helper.package(),
                "sha256": helper.sha256(),
                "path": helpers.path(helper).map(|path| path.to_string_lossy()),
            })
        });
        let sender = helpers.sender().map(Path::to_string_lossy);
        output::json(&json!({"helpers": list, "jvm_runtime": runtime, "sender": sender}))?;
    } else {
        let rows = Helper::ALL.map(|helper| {
            let path = helpers.path(helper).map(|path| path.display().to_string());
            [helper.package().to_owned(), path.unwrap_or_else(|| "missing".to_owned())]
        });
        let runtime = runtime.map(|folder| ["JVM runtime".to_owned(), folder]);
        let sender =
            helpers.sender().map(|it| ["sender of Intents".into(), it.display().to_string()]);
        let rows = rows.into_iter().chain(sender).filter(|_| !args.jvm);
        output::table(["HELPER", "FILE"], rows.chain(runtime))?;
    }
    Ok(exit)
}
