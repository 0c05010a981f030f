//! Stores screens and screenshots, and turns played steps into the moments of a trace.

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use tandem_analysis::{episode::StepResult, screen::Observation};
use tandem_shared::{
    blob::BlobId,
    finding::Site,
    screen::Screen,
    trace::{Frame, Moment},
};

use crate::{
    device::Device,
    exec::{error::ExecError, job::Sink},
};

/// Forgetting what was sent costs only a second upload, and keeps memory flat.
const MAX_REMEMBERED: usize = 20_000;

/// Hands screens and screenshots to the sink, each once.
pub struct Archive {
    sink: Arc<dyn Sink>,
    /// The serials of the reference and the mutant.
    serials: [String; 2],
    sent: HashSet<BlobId>,
    last_screens: [Option<(Arc<Screen>, BlobId)>; 2],
}

impl Archive {
    pub fn new(sink: Arc<dyn Sink>, devices: &[Arc<Device>]) -> Self {
        let serials = [devices.first(), devices.last()]
            .map(|device| device.map(|device| device.serial().to_owned()).unwrap_or_default());
        Self { sink, serials, sent: HashSet::new(), last_screens: Default::default() }
    }

    /// The record of a step. Only the differences at `site` are marked, if one is given.
    async fn moment(
        &mut self,
        played: &StepResult,
        site: Option<&Site>,
    ) -> Result<Moment, ExecError> {
        let mut frames = [None, None];
        for (side, seen) in played.seen.all().enumerate().collect::<Vec<_>>() {
            let marked = played
                .differences
                .iter()
                .filter(|found| site.is_none_or(|site| found.site == *site));
            frames[side] = Some(Frame {
                acted_on: played.acted_on[side],
                marks: marked.flat_map(|found| found.marks[side].iter().copied()).collect(),
                ..self.frame(side, seen).await?
            });
        }
        let [reference, mutant] = frames;
        Ok(Moment {
            step: played.step.clone(),
            text: played.instructions(),
            notes: played.notes.clone(),
            reference,
            mutant,
            millis: played.elapsed.as_millis() as u64,
        })
    }

    /// The record of what the reference (side 0) or the mutant showed.
    pub async fn frame(&mut self, side: usize, seen: &Observation) -> Result<Frame, ExecError> {
        let screen = seen.view.screen();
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
        if let Some(png) = &seen.screenshot {
            let id = self.store(png, || png.clone()).await?;
            self.sink.screenshot(&self.serials[side], id);
            screenshot = Some(id);
        }
        let activity = seen.activity.clone();
        Ok(Frame { screen: id, screenshot, activity, acted_on: None, marks: Vec::new() })
    }

    pub async fn moments(
        &mut self,
        steps: &[StepResult],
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
        if self.sent.len() >= MAX_REMEMBERED {
            self.sent.clear();
        }
        if self.sent.insert(id) {
            self.sink.blob(id, bytes()).await.map_err(ExecError::Sink)?;
        }
        Ok(id)
    }
}
