//! Watches both screens after a step until they can be judged.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::{Duration, Instant},
};

use tandem_analysis::oracle::{Ask, Pairing, mentions};
use tandem_shared::strategy::{Appearance, Strategy, Timing, Topic};

use super::{
    actor::{Dialog, Extras, Sight, Stop},
    patience::{Limits, Next, Patience, Reading},
    stage::{Pictures, Scene, Stage, both},
};

/// More dialogs than this in one step are a device that is not fit for use.
const MOST_DIALOGS: usize = 12;
/// Lets a dialog slide away before the screen is read again.
const DISMISSING: Duration = Duration::from_millis(300);

/// How the screens ended up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Agree,
    Differ,
    Crashed,
    /// The mutant has told the user about a setting.
    Asked(Ask),
}

impl Stage<'_> {
    /// Looks until the screens stand still, and leaves the last look in `self.scene`.
    pub async fn settle(&mut self, quiet: Duration, until_loaded: bool) -> Result<Verdict, Stop> {
        let mut patience =
            Patience::new(Limits { quiet, differing: self.manner.patience, until_loaded });
        let outlines = |scene: &Scene| scene.sights.each_ref().map(|sight| sight.view.outline());
        let before = self.passing.take().or(self.scene.as_ref().map(|scene| outlines(scene)[1]));
        let topics: Vec<_> = self.askable.iter().map(Strategy::topic).collect();
        let (start, mut paused) = (Instant::now(), Duration::ZERO);
        let mut is_timing = std::mem::take(&mut self.touched);
        let mut pause = if is_timing { self.knowledge.tempo.lead() } else { Duration::ZERO };
        let mut extras = Extras::default();
        let (mut last, mut changed, mut toasted): (Option<Scene>, _, _) = (None, false, None);
        let (mut dialogs, mut retakes) = (0, 0);
        loop {
            let mut scene = self.look(pause, extras, last.as_ref()).await?;
            paused += pause;
            let steady = last.as_ref().map(outlines) == Some(outlines(&scene));
            changed |= before != Some(outlines(&scene)[1]);
            if is_timing && changed && last.is_some() {
                is_timing = false;
                self.knowledge.tempo.learn(!steady);
            }
            for sight in &mut scene.sights {
                self.crash = self.crash.take().or(sight.crashes.first().cloned());
            }
            toasted = toasted.or_else(|| toast_ask(&scene.sights, &topics));

            if steady && extras.log && self.crash.is_none() && self.answer_dialogs(&scene).await? {
                dialogs += 1;
                if dialogs > MOST_DIALOGS {
                    return Err(Stop::Derailed("system dialogs keep coming".to_owned()));
                }
                patience = Patience::new(Limits {
                    quiet,
                    differing: self.manner.patience + paused,
                    until_loaded,
                });
                (pause, extras, last) = (DISMISSING, Extras::default(), None);
                continue;
            }
            let comparison = scene.compare(self.subject, self.knowledge);
            let agree = comparison.agrees();
            let ask = if agree || topics.is_empty() { None } else { comparison.ask(&topics) };
            let ask = ask.or(toasted.clone());
            let is_outside = !scene.sights[0].view.in_app();
            let blank = scene.sights.iter().any(|sight| sight.view.is_blank());
            let [ours, theirs] = scene.sights.each_ref().map(|sight| sight.view.screen().rotation);
            let is_same = last.as_ref().is_some_and(|last| {
                (0..2).all(|side| last.sights[side].view.exact() == scene.sights[side].view.exact())
            });
            self.scene = Some(scene.clone());
            let loading = self.is_loading();
            let decided =
                self.crash.is_some() || ask.is_some() || (has_dialog(&scene) && !extras.log);
            // Another app's screen, or one that is turned, may be only a stop on the way.
            let reading = Reading {
                steady,
                changed: changed && !is_outside && ours == theirs,
                agree,
                loading,
                blank,
                decided,
            };
            let next = patience.next(reading, start.elapsed().max(paused));
            let wants_picture = self.wants_picture(&scene);
            let all = Extras { log: true, screenshot: wants_picture, toast: !topics.is_empty() };
            last = Some(scene);
            (pause, extras) = match next {
                Next::Look { pause, likely_last: true } => {
                    (pause, Extras { screenshot: all.screenshot && agree, ..all })
                }
                Next::Look { pause, .. } => (pause, Extras::default()),
                Next::Unsettled => {
                    return Err(Stop::Derailed("the screens never stood still".to_owned()));
                }
                // A screenshot shows the screen of its dump only if the dumps around it are equal.
                Next::Judge
                    if !extras.log
                        || (wants_picture && !(extras.screenshot && is_same) && retakes < 3) =>
                {
                    retakes += u32::from(extras.log);
                    (Duration::ZERO, all)
                }
                Next::Judge => {
                    if !steady {
                        self.scene
                            .iter_mut()
                            .flat_map(|scene| &mut scene.sights)
                            .for_each(|sight| sight.screenshot = None);
                    }
                    if agree && loading && until_loaded {
                        self.stop_waiting_for_spinners();
                    }
                    return Ok(match ask {
                        _ if self.crash.is_some() => Verdict::Crashed,
                        Some(ask) => Verdict::Asked(ask),
                        None if agree => Verdict::Agree,
                        None => Verdict::Differ,
                    });
                }
            };
        }
    }

    async fn look(
        &mut self,
        pause: Duration,
        extras: Extras,
        last: Option<&Scene>,
    ) -> Result<Scene, Stop> {
        let [reference, mutant] = &mut self.parts;
        let [Some(ours), theirs] =
            both(reference.look(pause, extras), mutant.look(pause, extras)).await?
        else {
            return Err(Stop::Derailed("there is no reference".to_owned()));
        };
        let sights = [ours.clone(), theirs.unwrap_or(ours)];
        let unchanged = last.or(self.scene.as_ref()).filter(|last| {
            last.lens.reflowed == self.lens.reflowed
                && (0..2).all(|side| Arc::ptr_eq(&last.sights[side].view, &sights[side].view))
        });
        let pairing = match unchanged {
            Some(last) => last.pairing.clone(),
            None => Arc::new(Pairing::new(&sights[0].view, &sights[1].view, self.lens.reflowed)),
        };
        Ok(Scene { sights, pairing, lens: self.lens.clone() })
    }

    /// Says whether there was any.
    async fn answer_dialogs(&mut self, scene: &Scene) -> Result<bool, Stop> {
        let mut answered = false;
        let places = if self.is_solo() { [""; 2] } else { [" on the reference", " on the mutant"] };
        for (side, place) in places.into_iter().enumerate() {
            let note = match self.parts[side].answer_dialog(&scene.sights[side]).await? {
                Some(Dialog::Permission) => {
                    self.granted |= side == 1;
                    format!("Allowed the permission that the app asked for{place}.")
                }
                Some(Dialog::Error(title)) => {
                    let dialog = self.obstacle.insert(format!("the system dialog \"{title}\""));
                    format!("Dismissed {dialog}{place}.")
                }
                Some(Dialog::Notice) => format!("Pressed OK on a notice of Android's{place}."),
                Some(Dialog::Shade) => {
                    self.obstacle = Some("the notification shade".to_owned());
                    format!("Closed the notification shade{place}.")
                }
                None => continue,
            };
            self.notes.push(note);
            answered = true;
        }
        Ok(answered)
    }

    /// What spins on both devices for this long is part of the furniture.
    fn stop_waiting_for_spinners(&mut self) {
        for sight in self.scene.iter().flat_map(|scene| &scene.sights) {
            self.knowledge
                .idle_spinners
                .extend(sight.view.spinners().map(|spinner| sight.view.key(spinner)));
        }
    }

    fn wants_picture(&self, scene: &Scene) -> bool {
        match self.manner.pictures {
            Pictures::None | Pictures::Last => false,
            Pictures::New => {
                !self.is_loading() && !self.knowledge.pictured.contains(&self.picture_key(scene))
            }
            Pictures::All => true,
        }
    }

    /// Names a screen together with all that could change how it is drawn.
    pub fn picture_key(&self, scene: &Scene) -> u64 {
        let mut hasher = DefaultHasher::new();
        let shows = |strategy: &&Strategy| {
            matches!(
                strategy.timing(),
                Timing::Held(Appearance::Recoloured | Appearance::Resized | Appearance::Translated)
            )
        };
        let mut looks: Vec<_> = self.in_force.iter().filter(shows).collect();
        looks.sort();
        (scene.sights[0].view.kind(), self.rotated, looks, &self.just_injected).hash(&mut hasher);
        hasher.finish()
    }
}

fn has_dialog(scene: &Scene) -> bool {
    scene.sights.iter().any(|sight| Dialog::on(&sight.view).is_some())
}

fn toast_ask([reference, mutant]: &[Sight; 2], topics: &[Topic]) -> Option<Ask> {
    let words = mutant.toast.clone().filter(|words| reference.toast.as_ref() != Some(words))?;
    let topics = mentions(&words, topics);
    (!topics.is_empty()).then_some(Ask { topics, words, retry: None, agree: None })
}
