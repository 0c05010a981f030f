//! `tandem triage`

use std::path::PathBuf;

use jiff::civil::Date;
use tandem_report::{
    Report,
    triage::{Choice, Decision},
};
use tandem_shared::outcome::Exit;

use crate::{
    failure::{OrBadInput, bad_input},
    output, triage, units,
};

#[derive(clap::Args)]
pub struct Args {
    /// A report's folder
    dir: PathBuf,
    /// The findings to decide about, which include their repeats [default: list the decisions]
    #[arg(value_name = "ID", requires = "action")]
    ids: Vec<String>,
    /// `mute` or `not-a-bug`, which keep it from failing a campaign, or `fix`, which does not
    #[arg(long, group = "action", requires_all = ["ids", "reason"], value_parser = triage::choice)]
    decision: Option<Choice>,
    /// Remove the findings' entries
    #[arg(long, group = "action", requires = "ids")]
    forget: bool,
    /// Why
    #[arg(long, value_name = "TEXT", requires = "decision")]
    reason: Option<String>,
    /// Its id or address in your tracker
    #[arg(long, value_name = "TEXT", requires = "decision")]
    ticket: Option<String>,
    /// Who answers for it
    #[arg(long, value_name = "TEXT", requires = "decision")]
    owner: Option<String>,
    /// The day from which it fails campaigns again, such as `2030-01-31` or `30d`
    #[arg(long, value_name = "DAY", requires = "decision", value_parser = day)]
    expires: Option<Date>,
    /// The file of decisions
    #[arg(long, env = "TANDEM_TRIAGE", value_name = "FILE", default_value = triage::DEFAULT_FILE)]
    triage: PathBuf,
}

fn day(text: &str) -> Result<Date, &'static str> {
    let from_now = || triage::today().checked_add(units::duration(text).ok()?).ok();
    let day = text.trim().parse().ok().or_else(from_now).filter(|day| *day > triage::today());
    day.ok_or("expected a day after today, such as 2030-01-31, or up to a year, such as 30d")
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let report = Report::read(&args.dir).or_bad_input()?;
    let decided = args.triage.exists().then(|| triage::read(Some(&args.triage)));
    let decided = decided.transpose().or_bad_input()?.unwrap_or_default();
    if args.ids.is_empty() {
        return list(&report, &decided).map(|()| Exit::Clean);
    }
    let ids: Vec<_> = args.ids.iter().map(|id| id.trim().to_lowercase()).collect();
    let mut findings = Vec::new();
    for id in &ids {
        match report.finding(id) {
            Some(finding) => findings.push((&**id, &*finding.title)),
            None if args.forget && decided.contains_key(id) => findings.push((id, "")),
            None => return Err(super::replay::unknown(&report, id, &args.dir)),
        }
        let repeats = report
            .findings
            .iter()
            .filter(|it| it.repeat_of.as_ref() == Some(id) && !ids.contains(&it.id));
        findings.extend(repeats.map(|it| (&*it.id, &*it.title)));
    }
    let decision = args.decision.map(|decision| Decision {
        decision,
        reason: args.reason.unwrap_or_default(),
        ticket: args.ticket,
        owner: args.owner,
        expires: args.expires.map(|day| day.to_string()),
        has_expired: false,
    });
    if decision.as_ref().is_some_and(|it| it.reason.trim().is_empty()) {
        return Err(bad_input("--reason is empty; say why, for whoever reads the file"));
    }
    triage::write(&args.triage, &findings, decision.as_ref()).or_bad_input()?;
    for (id, title) in findings {
        output::line(output::plain(&format!("{id}  {title}")))?;
    }
    let done = decision.map_or("Forgotten".to_owned(), |it| it.to_string());
    output::line(output::plain(&format!("{done}. Commit {}.", args.triage.display())))?;
    Ok(Exit::Clean)
}

fn list(report: &Report, decided: &triage::Decisions) -> anyhow::Result<()> {
    let open = report.findings.iter().filter(|it| !decided.contains_key(&it.id));
    let open = open.map(|it| [it.id.clone(), it.title.clone(), "None yet".to_owned()]);
    let entries = decided.iter().map(|(id, decision)| {
        let title = report.finding(id).map_or("(matches nothing in this report)", |it| &it.title);
        [id.clone(), title.to_owned(), decision.to_string()]
    });
    output::table(["ID", "FINDING", "DECISION"], open.chain(entries))
}
