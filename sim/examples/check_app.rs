//! Checks app files and their defects: `cargo run -p tandem-sim --example check_app -- FILE...`.
//!
//! With `PICTURES=DIR`, it also saves the last screen of each defect's steps, on the app and on its twin.
//! With `APKS=DIR`, it also builds each app's APK.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tandem_sim::app::App;
use tandem_sim::ui::Walkthrough;

fn main() -> ExitCode {
    let files: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if files.is_empty() {
        eprintln!("usage: check_app FILE...");
        return ExitCode::FAILURE;
    }
    let passed = files
        .iter()
        .filter(|file| check(file).inspect_err(|error| eprintln!("{error}")).unwrap_or(false));
    if passed.count() == files.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn check(file: &Path) -> Result<bool, Box<dyn Error>> {
    let app = App::load(file)?;
    if let Some((folder, name)) = std::env::var_os("APKS").zip(file.file_name()) {
        app.build_apk(&Path::new(&folder).join(name).with_extension("apk"))?;
    }
    let mut sound = true;
    for defect in app.defects() {
        if let Err(error) = Walkthrough::verify(&app, defect) {
            eprintln!("{}: {error}", app.package());
            sound = false;
        }
        let Some(folder) = std::env::var_os("PICTURES").map(PathBuf::from) else { continue };
        std::fs::create_dir_all(&folder)?;
        for (build, suffix) in [(app.clone(), "png"), (app.fixed(), "fixed.png")] {
            if let Ok(mut played) = Walkthrough::play(&build, defect) {
                std::fs::write(folder.join(format!("{}.{suffix}", defect.id)), played.png())?;
            }
        }
    }
    println!(
        "{}: {} defects, {}",
        app.package(),
        app.defects().len(),
        if sound { "all shown" } else { "some wrong" }
    );
    Ok(sound)
}
