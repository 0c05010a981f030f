//! Brings a step to its end: gives the app what it asks for, returns to it, and judges the screens.

use std::time::Duration;

use tandem_analysis::oracle::{Ask, Difference, Picture};
use tandem_shared::{
    action::quoted,
    finding::Symptom,
    strategy::{Appearance, Strategy, Timing, Topic},
};

use super::{
    actor::{Input, Sight, Stop},
    settle::Verdict,
    stage::{Manner, Played, QUIET_AFTER_CHANGE, Stage},
};

use crate::device::Shot;

/// How often an app may ask within one step.
const MOST_ASKS: usize = 3;

fn is_home(sight: &Sight) -> bool {
    sight.activity.to_lowercase().contains("launcher")
}

impl Stage<'_> {
    /// `repeatable` is the mutant's input, if a user whom the app refused would try it again.
    pub async fn conclude(
        &mut self,
        played: &mut Played,
        quiet: Duration,
        until_loaded: bool,
        repeatable: Option<Input>,
    ) -> Result<(), Stop> {
        let before = self.scene.as_ref().map(|scene| scene.sights[1].view.outline());
        let mut verdict = self.settle(quiet, until_loaded).await?;
        if let Some(activity) = self.covers_mutant().filter(|_| verdict == Verdict::Differ) {
            self.notes.push(format!("Closed {activity}, which covered the app on the mutant."));
            self.parts[1].act(Input::Back).await?;
            verdict = self.settle(QUIET_AFTER_CHANGE, until_loaded).await?;
        }
        if matches!(verdict, Verdict::Asked(_)) || self.granted {
            verdict = self.oblige(verdict, before, repeatable).await?;
        }
        for input in [Input::Back, Input::Resume, Input::Launch] {
            if verdict != Verdict::Agree
                || self.scene.as_ref().is_some_and(|scene| scene.sights[0].view.in_app())
            {
                break;
            }
            if matches!(input, Input::Back) && self.is_on_home_screen() {
                continue;
            }
            // A setting of the mutant's cannot put another app in front of the reference.
            if played.step.injected().is_some() && !self.is_on_home_screen() {
                return Err(Stop::Disturbed("another app came to the front".to_owned()));
            }
            let both = if self.is_solo() { "" } else { " on both devices" };
            self.notes.push(format!("The app was left{both}; went back to it."));
            self.act([input.clone(), input]).await?;
            verdict = self.settle(QUIET_AFTER_CHANGE, until_loaded).await?;
        }
        played.crash = self.crash.take();
        played.differences = match (&played.crash, &self.scene) {
            (Some(crash), _) => vec![Difference::of_crash(crash)],
            (None, Some(scene)) if verdict != Verdict::Agree => {
                scene.compare(self.subject, self.knowledge).differences()
            }
            (None, _) => self.flaws().await,
        };
        if before.is_none() {
            // Opening the app takes no input that a dialog could have got.
            self.obstacle = None;
        }
        if let Some(obstacle) =
            self.obstacle.as_ref().filter(|_| played.diverged() && played.crash.is_none())
        {
            return Err(Stop::Disturbed(format!("{obstacle} got in the way")));
        }
        played.excused = played.diverged() && self.is_excused(&played.differences);
        played.scene = self.scene.clone();
        self.notes.dedup();
        played.notes.append(&mut self.notes);
        Ok(())
    }

    fn is_on_home_screen(&self) -> bool {
        self.scene.as_ref().is_some_and(|scene| is_home(&scene.sights[0]))
    }

    /// Another app's activity that a changed setting has brought up, such as a warning of Play services.
    fn covers_mutant(&self) -> Option<String> {
        let [ours, theirs] = &self.scene.as_ref().filter(|_| !self.in_force.is_empty())?.sights;
        let is_covered = ours.view.in_app() && !theirs.view.in_app() && !is_home(theirs);
        Some(theirs.activity.clone()).filter(|activity| is_covered && !activity.is_empty())
    }

    /// Does what a user would whom the app asks for a setting: gives it back, and tries again.
    async fn oblige(
        &mut self,
        mut verdict: Verdict,
        before: Option<u64>,
        mut repeatable: Option<Input>,
    ) -> Result<Verdict, Stop> {
        let manner = self.manner;
        for round in 0..MOST_ASKS {
            let ask = match &verdict {
                Verdict::Asked(ask) => Some(ask.clone()),
                Verdict::Crashed => break,
                Verdict::Agree | Verdict::Differ => None,
            };
            let mut topics = ask.iter().flat_map(|ask| ask.topics.clone()).collect::<Vec<_>>();
            topics.extend(self.granted.then_some(Topic::Permission));
            let named: Vec<_> = self
                .askable
                .iter()
                .filter(|strategy| topics.contains(&strategy.topic()))
                .cloned()
                .collect();
            self.asked.extend(named.iter().cloned());
            let mut held: Vec<Strategy> =
                named.into_iter().filter(|strategy| self.in_force.contains(strategy)).collect();
            let button = ask.as_ref().and_then(|ask| self.button_for(ask));
            if let Some(ask) = ask.filter(|_| round == 0) {
                self.notes.push(format!("The app said {}.", quoted(&ask.words)));
            }
            // A rationale leads to Android's own prompt, which is the way that users grant.
            if button.is_some() && round == 0 && !self.granted {
                held.retain(|strategy| strategy.topic() != Topic::Permission);
            }
            let is_unmoved =
                self.scene.as_ref().map(|scene| scene.sights[1].view.outline()) == before;
            if !held.is_empty() {
                for strategy in &held {
                    self.restore(strategy).await?;
                    self.notes.push(format!("Put back the setting of {strategy}."));
                }
            } else if let Some(point) = button {
                self.notes.push("Pressed the button that the app offered.".to_owned());
                self.parts[1].act(Input::Tap(point)).await?;
            } else if let Some(input) =
                repeatable.take().filter(|_| is_unmoved && verdict != Verdict::Agree)
            {
                self.notes.push("Did the step again on the mutant.".to_owned());
                self.parts[1].act(input).await?;
            } else {
                break;
            }
            // What is left after an ask is seldom held against the app, so it is not waited out.
            self.manner =
                Manner { patience: manner.patience.min(Duration::from_secs(2)), ..manner };
            let settled = self.settle(QUIET_AFTER_CHANGE, true).await;
            self.manner = manner;
            verdict = settled?;
        }
        if verdict == Verdict::Differ && self.granted {
            verdict = self.settle(Duration::ZERO, true).await?;
        }
        Ok(verdict)
    }

    fn button_for(&self, ask: &Ask) -> Option<(i32, i32)> {
        let sight = &self.scene.as_ref()?.sights[1];
        sight.view.touch_point(ask.retry.or(ask.agree).filter(|&button| sight.may_touch(button))?)
    }

    /// An app that has said what it could not do may have left that undone, which can show at any
    /// later step. It still may not crash, hang, or lose a control to a permission that it was granted.
    fn is_excused(&self, differences: &[Difference]) -> bool {
        let Some(scene) = self.scene.as_ref().filter(|_| !self.asked.is_empty()) else {
            return false;
        };
        let only_permissions =
            self.asked.iter().all(|strategy| strategy.topic() == Topic::Permission);
        !differences.iter().any(|difference| match difference.site.symptom {
            Symptom::MissingWidget => {
                only_permissions
                    && scene.compare(self.subject, self.knowledge).lacks_only_controls()
            }
            symptom => symptom.is_crash() || symptom == Symptom::StuckLoading,
        })
    }

    /// What is wrong with the looks of screens that agree.
    async fn flaws(&mut self) -> Vec<Difference> {
        let Some(scene) = self.scene.clone().filter(|scene| scene.sights[0].view.in_app()) else {
            return Vec::new();
        };
        if self.is_solo() {
            return Vec::new();
        }
        let recoloured = self.holds(Appearance::Recoloured);
        let reflowed = self.holds(Appearance::Resized) || self.holds(Appearance::Translated);
        let screenshots = match scene.sights.each_ref().map(|sight| sight.screenshot.clone()) {
            [Some(ours), Some(theirs)] => Some([ours, theirs]),
            _ => None,
        };
        // What is still loading may be drawn between a dump and its screenshot.
        let screenshots = screenshots.filter(|_| !self.is_loading());
        let key = self.picture_key(&scene);
        if screenshots.is_some() {
            self.knowledge.pictured.insert(key);
        }
        for shot in scene.sights.iter().filter_map(|sight| sight.no_screenshot.as_ref()) {
            *self.knowledge.unpictured.entry(key).or_default() |= *shot == Shot::Lost;
        }
        // A picture that needs the network may rightly be missing without it.
        let is_deprived = self.in_force.iter().any(|held| held.timing() == Timing::Lazy)
            && !recoloured
            && !reflowed;
        let pictures = match screenshots.filter(|[ours, theirs]| ours != theirs && !is_deprived) {
            Some(both) => {
                let decode = move || both.map(|png| Picture::decode(&png).ok());
                let pictures = tokio::task::spawn_blocking(decode).await.unwrap_or_default();
                if pictures.iter().any(Option::is_none) {
                    self.knowledge.pictured.remove(&key);
                    self.knowledge.unpictured.insert(key, true);
                }
                pictures
            }
            None => Default::default(),
        };
        let comparison = scene.compare(self.subject, self.knowledge);
        let mut flaws = comparison.wording(self.subject.strings.as_ref());
        let overlap = reflowed.then(|| comparison.overlap()).flatten();
        if let [Some(ours), Some(theirs)] = &pictures {
            // Labels that lie on each other also spoil each other's ink.
            flaws.extend(comparison.pictures(
                [ours, theirs],
                recoloured,
                reflowed && overlap.is_none(),
            ));
        }
        flaws.extend(overlap);
        flaws
    }
}
