//! Turns plays into what is stored: moments, findings, and the screens they refer to.

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use tandem_analysis::oracle::Difference;
use tandem_shared::{
    action::{Action, Step},
    blob::{BlobId, fingerprint},
    device::DeviceInfo,
    finding::{Finding, Site, Status},
    screen::Screen,
    strategy::{Strategy, Timing},
    trace::{Frame, Moment},
};

use super::{ExecError, Sink, actor::Sight, investigate::topics, stage::Played};
use crate::device::Device;

/// Forgetting what was sent costs only a second upload, and keeps memory flat.
const MOST_REMEMBERED: usize = 20_000;

/// Hands screens and screenshots to the sink, each once.
pub(super) struct Archive {
    pub sink: Arc<dyn Sink>,
    /// Of the reference and the mutant.
    serials: [String; 2],
    /// There is no mutant, so moments have no frame of one.
    pub is_solo: bool,
    sent: HashSet<BlobId>,
    last_screens: [Option<(Arc<Screen>, BlobId)>; 2],
}

impl Archive {
    pub fn new(sink: Arc<dyn Sink>, devices: &[Arc<Device>]) -> Self {
        let serials = [devices.first(), devices.last()]
            .map(|device| device.map(|device| device.serial().to_owned()).unwrap_or_default());
        Self {
            sink,
            serials,
            is_solo: false,
            sent: HashSet::new(),
            last_screens: Default::default(),
        }
    }

    /// The record of a step. Only the differences at `site` are marked, if one is given.
    pub async fn moment(
        &mut self,
        played: &Played,
        site: Option<&Site>,
    ) -> Result<Moment, ExecError> {
        let mut frames = [None, None];
        let sights = played.scene.iter().flat_map(|scene| &scene.sights);
        for (side, sight) in sights.take(if self.is_solo { 1 } else { 2 }).enumerate() {
            let marked = played
                .differences
                .iter()
                .filter(|found| site.is_none_or(|site| found.site == *site));
            frames[side] = Some(Frame {
                acted_on: played.acted_on[side],
                marks: marked.flat_map(|found| found.marks[side].iter().copied()).collect(),
                ..self.frame(side, sight).await?
            });
        }
        let [reference, mutant] = frames;
        Ok(Moment {
            step: played.step.clone(),
            text: played.step.to_string(),
            notes: played.notes.clone(),
            reference,
            mutant,
            millis: played.elapsed.as_millis() as u64,
        })
    }

    /// The record of what the reference (side 0) or the mutant showed.
    pub async fn frame(&mut self, side: usize, sight: &Sight) -> Result<Frame, ExecError> {
        let screen = sight.view.screen();
        // Most often the screen is as it was, or as the other device's, and need not be hashed.
        let known = self.last_screens.iter().flatten().find(|(last, _)| last.xml == screen.xml);
        let id = match known {
            Some((_, id)) => *id,
            None => {
                self.store(screen.xml.as_bytes(), || Bytes::copy_from_slice(screen.xml.as_bytes()))
                    .await?
            }
        };
        self.last_screens[side] = Some((screen.clone(), id));
        let mut screenshot = None;
        if let Some(png) = &sight.screenshot {
            let id = self.store(png, || png.clone()).await?;
            self.sink.screenshot(&self.serials[side], id);
            screenshot = Some(id);
        }
        let activity = sight.activity.clone();
        Ok(Frame { screen: id, screenshot, activity, acted_on: None, marks: Vec::new() })
    }

    pub async fn moments(
        &mut self,
        steps: &[Played],
        site: Option<&Site>,
    ) -> Result<Vec<Moment>, ExecError> {
        let mut moments = Vec::with_capacity(steps.len());
        for played in steps {
            moments.push(self.moment(played, site).await?);
        }
        Ok(moments)
    }

    async fn store(
        &mut self,
        content: &[u8],
        bytes: impl FnOnce() -> Bytes,
    ) -> Result<BlobId, ExecError> {
        let id = BlobId::of(content);
        if self.sent.len() >= MOST_REMEMBERED {
            self.sent.clear();
        }
        if self.sent.insert(id) {
            self.sink.blob(id, bytes()).await.map_err(ExecError::Sink)?;
        }
        Ok(id)
    }
}

/// What a finding's id is made of, besides its cause. A crash thus has one id in every kind of campaign.
pub(super) fn site_words(package: &str, Site { symptom, screen, widget }: &Site) -> Vec<String> {
    vec![package.to_owned(), format!("{symptom:?}"), screen.clone(), widget.clone()]
}

/// The finding for a difference at the last of `steps`. `doubt` makes it a suspicion.
pub(super) fn finding(
    package: &str,
    device: &DeviceInfo,
    (last, difference): (&Played, &Difference),
    steps: Vec<Moment>,
    doubt: Option<&str>,
) -> Finding {
    let script: Vec<_> = steps.iter().map(|moment| moment.step.clone()).collect();
    let mut strategies: Vec<_> = script.iter().filter_map(Step::injected).cloned().collect();
    strategies.sort();
    strategies.dedup();
    let symptom = &difference.site.symptom;
    let mut name = site_words(package, &difference.site);
    // A stack trace names its own cause, and a suspicion's cause is not known.
    if !symptom.is_crash() && doubt.is_none() {
        name.extend(topics(&script).iter().map(|topic| format!("{topic:?}")));
    }
    let mut title = difference.summary.clone();
    if let Some(first) = title.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if doubt.is_none() {
        title = format!("{title} {}", circumstances(&strategies, &script));
    }
    let mut activities =
        last.scene.iter().flat_map(|scene| &scene.sights).map(|sight| &sight.activity);
    Finding {
        id: fingerprint(name),
        status: if doubt.is_some() { Status::Suspicion } else { Status::Confirmed },
        kind: *symptom,
        package: package.to_owned(),
        strategies,
        title,
        expected: difference.expected.clone(),
        actual: difference.actual.clone(),
        activity: activities.next().cloned().unwrap_or_default(),
        site: difference.site.clone(),
        crash: last.crash.clone(),
        doubt: doubt.map(str::to_owned),
        occurrences: 1,
        steps,
        device: device.clone(),
        triggers: Vec::new(),
    }
}

/// When it happens, for a title: `after a rotation`.
fn circumstances(strategies: &[Strategy], script: &[Step]) -> String {
    let is_passing =
        |strategy: &Strategy| matches!(strategy.timing(), Timing::Immediate | Timing::Kill);
    let is_turn = |step: &Step| matches!(step, Step::Event(Action::Rotate { .. }));
    let mut ordered: Vec<_> = strategies.iter().collect();
    ordered.sort_by_key(|strategy| !is_passing(strategy));
    match ordered.iter().map(|strategy| strategy.circumstance()).collect::<Vec<_>>().join(" and ") {
        words if words.is_empty() && script.iter().any(is_turn) => {
            "after the device is turned".to_owned()
        }
        words if words.is_empty() => "with no setting changed".to_owned(),
        words => words,
    }
}
