//! How many of an app's own methods each way of exploring it runs, in equal steps.

use std::{collections::BTreeMap, fs, io::BufReader, path::Path};

use anyhow::{Context, ensure};
use tandem_analysis::code::AppCode;
use tandem_apk::Apk;
use tandem_sim::jvm::Policy;
use tandem_tests::{JvmLab, read_report, tandem_with_jvm};

use crate::Args;

const GUIDED: &str = "guided";
const MONKEY: &str = "monkey";
/// Each way's name, its campaign keys, and how many times its methods the guided policy must run.
const WAYS: [(&str, &str, Option<f64>); 5] = [
    (GUIDED, "", None),
    ("random", "policy = 'random'\nexplore.avoid = 'off'", Some(1.15)),
    (MONKEY, "", Some(1.3)),
    ("guided-unavoiding", "explore.avoid = 'off'", None),
    ("random-avoiding", "policy = 'random'", None),
];
/// Monkey counts each part of a gesture, such as a key's going down, as an event.
const MONKEY_EVENTS_IN_A_STEP: f64 = 3.75;

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

fn explore(apk: &Path, keys: &str, seed: u64, steps: u64, out: &Path) -> anyhow::Result<u64> {
    let file = out.with_extension("toml");
    fs::write(
        &file,
        format!(
            "kind = 'explore'\nruns = 1\nevents = {steps}\nseed = {seed}\nexplore.confirm = false\n{keys}"
        ),
    )?;
    let mut command = tandem_with_jvm()?;
    command.env_remove("TANDEM_SEED").arg("run").arg(file).args(["--jvm", "--jvm-devices", "1"]);
    let ran = command.arg("--apk").arg(apk).arg("--out").arg(out).output()?;
    let report =
        read_report(out).with_context(|| String::from_utf8_lossy(&ran.stderr).into_owned())?;
    ensure!(report["campaign"]["steps"] == steps, "{} ended early", out.display());
    report["code"][0]["covered"].as_u64().context("the report has no coverage")
}

async fn monkey(apk: &Path, seed: u64, steps: u64) -> anyhow::Result<u64> {
    let lab = JvmLab::start(&[apk.to_owned()], 1, Policy::default()).await?;
    let (package, device, manifest) = (&lab.package, &lab.devices[0], Apk::open(apk)?);
    device.start_trace(package).await?;
    // The explorer starts with every permission, too.
    let grants = manifest.permissions.iter().map(|name| format!("pm grant {package} {name}; "));
    let events = (steps as f64 * MONKEY_EVENTS_IN_A_STEP) as u64;
    let script = format!(
        "{}monkey -p {package} -s {seed} --throttle 200 --ignore-crashes --ignore-timeouts {events}",
        grants.collect::<String>()
    );
    let said = lab.farm.devices()[0].shell(&script).await.stdout;
    ensure!(said.contains(&format!("Events injected: {events}")), "Monkey said: {said}");

    let files = Apk::read_code(BufReader::new(fs::File::open(apk)?))?;
    let launcher = manifest.launchers.first().context("it has no icon")?;
    let counted = AppCode::read(&files, None)?.counted(None, package, launcher)?;
    let ran = device.new_methods().await?;
    Ok(ran.lines().filter(|name| counted.positions.contains_key(*name)).count() as u64)
}

pub async fn run(args: &Args) -> anyhow::Result<bool> {
    let ways: Vec<_> = WAYS.iter().filter(|way| args.ways.iter().any(|it| it == way.0)).collect();
    let mut ratios: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for (name, apk) in args.apps()? {
        let folder = args.out.join("coverage").join(&name);
        fs::create_dir_all(&folder)?;
        let mut means = BTreeMap::new();
        for &&(way, keys, _) in &ways {
            let mut counts = Vec::new();
            for seed in args.seed..args.seed + args.seeds {
                // The whole takes hours, so it goes on from where it was stopped.
                let out = folder.join(format!("{way}-{}-{seed}", args.events));
                let kept = out.with_extension("txt");
                let count = match fs::read_to_string(&kept) {
                    Ok(count) => count.parse()?,
                    Err(_) if way == MONKEY => monkey(&apk, seed, args.events).await?,
                    Err(_) => explore(&apk, keys, seed, args.events, &out)?,
                };
                fs::write(kept, count.to_string())?;
                counts.push(count);
            }
            println!("{name}, {way}: {counts:?}");
            means.insert(way, counts.iter().sum::<u64>() as f64 / counts.len() as f64);
        }
        for (way, mean) in means.iter().filter(|(way, _)| **way != GUIDED) {
            ratios.entry(way).or_default().extend(means.get(GUIDED).map(|guided| guided / mean));
        }
    }
    let mut is_met = true;
    for (way, _, target) in ways {
        let Some(each) = ratios.remove(way).filter(|each| !each.is_empty()) else { continue };
        let ratio = median(each.clone());
        println!("Guided against {way}: {ratio:.2} on the median app; by app {each:.2?}");
        is_met &= target.is_none_or(|target| ratio >= target);
    }
    Ok(is_met)
}
