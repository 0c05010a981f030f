//! Asks the user for the permissions that a hosted app has requested, one group at a time.

use crate::android::packages::{Protection, protection};
use crate::jvm::protocol::Command;
use crate::ui::permission::{self, Request};
use crate::ui::{Display, EffectKind};

impl Display {
    /// Those of the app's open request that Android would still prompt for.
    fn unanswered(&self, package: &str) -> Vec<String> {
        let Some(installed) = self.installed.get(package) else { return Vec::new() };
        let Some(hosted) = &installed.hosted else { return Vec::new() };
        let is_open = |name: &&String| {
            protection(name, self.env.api) == Protection::Runtime
                && installed.app.permissions().contains(name)
                && !hosted.answered.contains(*name)
                && !self.env.granted.get(package).is_some_and(|held| held.contains(*name))
                && installed.refusals.get(*name).is_none_or(|times| *times < 2)
        };
        hosted.state.permission_request.iter().flatten().filter(is_open).cloned().collect()
    }

    pub(super) fn show_prompt(&mut self, package: &str) {
        let request = self.unanswered(package).into_iter().next().map(|permission| Request {
            group: permission::group_or_other(&permission),
            callback: Default::default(),
            permission,
        });
        if let Some(task) = self.tasks.iter_mut().find(|task| task.package == package) {
            task.activities[0].request = request;
        }
    }

    pub(in crate::ui) fn answer_hosted(&mut self, package: &str, request: &Request, allow: bool) {
        let mut names = self.unanswered(package);
        names.retain(|name| permission::group_or_other(name).label == request.group.label);
        for name in names {
            self.hosted_mut(package).map(|hosted| hosted.answered.insert(name.clone()));
            if allow {
                self.env.granted.entry(package.to_owned()).or_default().insert(name.clone());
                self.record(package, EffectKind::Permission { name, granted: true });
            } else if let Some(installed) = self.installed.get_mut(package) {
                *installed.refusals.entry(name).or_default() += 1;
            }
        }
        self.show_prompt(package);
        self.close_settled_request(package);
    }

    /// Gives the app its answer, if nothing is left to ask the user.
    pub(super) fn close_settled_request(&mut self, package: &str) {
        let is_settled = self.unanswered(package).is_empty();
        let asking = self.hosted_mut(package).filter(|it| it.state.permission_request.is_some());
        if let Some(hosted) = asking.filter(|_| is_settled) {
            hosted.answered.clear();
            self.tell(package, &Command::CloseOther);
        }
    }
}
