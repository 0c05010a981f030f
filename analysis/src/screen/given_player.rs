//! Plays a test of the user's, whichever format it has.

use std::sync::Arc;

use tandem_shared::flow::{Command, GivenTest};

use super::{
    flow_player::FlowPlayer,
    test_player::{Cue, TestFailure, TestPlayer},
    view::View,
};

/// A test, and a position in it.
#[derive(Clone, Debug)]
pub struct GivenPlayer {
    test: Arc<GivenTest>,
    events: TestPlayer,
    flow: FlowPlayer,
}

impl GivenPlayer {
    pub fn new(test: Arc<GivenTest>) -> Self {
        Self { test, events: TestPlayer::default(), flow: FlowPlayer::default() }
    }

    /// How many of its steps lie behind it.
    pub fn position(&self) -> usize {
        self.events.played().len().max(self.flow.position)
    }

    /// What the test needs next on this screen.
    pub fn next(&mut self, view: &View, has_keyboard: bool) -> Cue {
        match &*self.test {
            GivenTest::Events(test) => self.events.next(&test.events, view, has_keyboard),
            GivenTest::Flow(flow) => self.flow.next(flow, view, has_keyboard),
        }
    }

    /// Whether the next step can be played on this screen.
    pub fn is_ready(&self, view: &View) -> bool {
        match &*self.test {
            GivenTest::Events(test) => self.events.is_ready(&test.events, view),
            GivenTest::Flow(flow) => self.flow.is_ready(flow, view),
        }
    }

    /// Gives up the next step after its wait. Says why, unless the test can go on without it.
    pub fn give_up(&mut self) -> Option<TestFailure> {
        match &*self.test {
            GivenTest::Events(test) => self.events.give_up(&test.events),
            GivenTest::Flow(flow) => self.flow.give_up(flow),
        }
    }

    /// The widget of the next step, if it is there.
    pub fn widget(&self, view: &View) -> Option<usize> {
        match &*self.test {
            GivenTest::Events(test) => view.locate(test.events.get(self.position())?),
            GivenTest::Flow(flow) => {
                view.select(flow.instructions.get(self.position())?.command.selector()?)
            }
        }
    }
}

impl View {
    /// A widget with which `test` begins.
    pub fn start_of(&self, test: &GivenTest) -> Option<usize> {
        match test {
            GivenTest::Events(test) => {
                let mut events = test.events.iter();
                self.locate(
                    events.find(|it| it.action.as_ref().is_some_and(|act| !act.is_system()))?,
                )
            }
            GivenTest::Flow(flow) => {
                if let Some(Command::Open(_)) = flow.instructions.first().map(|it| &it.command) {
                    return self.app_nodes().next();
                }
                let named = flow.instructions.iter().filter(|it| it.command.selector().is_some());
                let optional = named.clone().take_while(|it| it.on_failure.is_some()).count();
                named.take(optional + 1).find_map(|it| self.select(it.command.selector()?))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tandem_shared::{
        action::Action,
        flow::{Command, Flow, Instruction, Selector, Spot},
        screen::Screen,
    };

    use super::*;

    /// The actions that the commands give on a screen with one field and no keyboard, and the failure.
    fn play(commands: Vec<(Command, Option<usize>)>) -> (Vec<String>, Option<String>) {
        let xml = r#"<hierarchy><node package="a" class="android.widget.EditText" text="Ann"
            hint="Name" clickable="true" bounds="[0,0][9,9]"/></hierarchy>"#;
        let view = View::new(Arc::new(Screen::parse(xml.to_owned()).unwrap()), "a");
        let instructions = commands.into_iter().map(|(command, on_failure)| Instruction {
            place: "f:1".into(),
            command,
            on_failure,
        });
        let flow = Flow { file: String::new(), instructions: instructions.collect() };
        let (mut player, mut done) =
            (GivenPlayer::new(Arc::new(GivenTest::Flow(flow))), Vec::new());
        loop {
            match player.next(&view, false) {
                Cue::Play { actions, .. } => done.extend(actions.iter().map(Action::to_string)),
                Cue::Done | Cue::CloseKeyboard => return (done, None),
                Cue::Wait(_) => {
                    if let Some(failure) = player.give_up() {
                        return (done, Some(failure.to_string()));
                    }
                }
            }
        }
    }

    fn text(text: &str) -> Box<Selector> {
        Box::new(Selector { text: Some(text.into()), ..Selector::default() })
    }

    fn shown(label: &str) -> Command {
        Command::Check { selector: text(label), shown: true, timeout: Duration::from_secs(2) }
    }

    #[test]
    fn typing_adds_to_the_field_and_the_back_after_it_only_closes_the_keyboard() {
        let commands = [
            Command::Tap(Spot::Widget(text("name"))),
            Command::Type("a".into()),
            Command::Erase(2),
            Command::Back,
            Command::Back,
        ];
        let (done, failure) = play(commands.map(|it| (it, None)).into());
        assert_eq!(
            done[1..],
            [r#"Type "Anna" into "Name""#, r#"Type "A" into "Name""#, "Press Back"]
        );
        assert_eq!(failure, None);
    }

    #[test]
    fn a_condition_skips_its_block_and_a_failed_assertion_names_its_line() {
        let (done, failure) = play(vec![
            (shown("Tour"), Some(1)),
            (Command::Back, None),
            (Command::Enter, None),
            (shown("Home"), None),
        ]);
        assert_eq!(done, ["Press Enter"]);
        assert_eq!(failure.unwrap(), "\"Home\" at f:1 did not appear within 2 s");
    }

    #[test]
    fn a_loop_that_never_ends_fails() {
        let (done, failure) =
            play(vec![(shown("Ann"), Some(2)), (Command::Enter, None), (Command::Again(2), None)]);
        assert_eq!((done.len(), failure.unwrap().contains("never ends")), (101, true));
    }
}
