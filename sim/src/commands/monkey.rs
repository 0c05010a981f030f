//! `monkey`: random events, in the proportions of Android's `MonkeySourceRandom`.
//!
//! The same seed gives the same events here, but not those of a real device. Trackball, D-pad and
//! pinch events are counted and take their time, but the simulated screen has no use for them.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio::sync::oneshot;

use super::{Call, Reply};
use crate::android::log::Buffer;
use crate::android::{Android, short_component};
use crate::shell::io::Sink;
use crate::ui::{Intent, LAUNCHER};
use crate::{Device, Operation};

pub(super) const PROCESS: &str = "com.android.commands.monkey";
const CATEGORY: &str = "android.intent.category.LAUNCHER";
/// What injecting one event takes. An assumption.
const INJECTION: Duration = Duration::from_millis(2);
const TERMINATED: u8 = 143;

#[derive(Clone, Copy)]
enum Gesture {
    Touch,
    Drag,
    Pinch,
    Trackball,
    Key(&'static [u32]),
    AnyKey,
    AppSwitch,
    Flip,
}

const HOME: u32 = 3;
/// Monkey never sends End call, Power, Sleep or Soft sleep.
const NEVER_SENT: [u32; 4] = [6, 26, 223, 276];
/// In percent.
const GESTURES: [(Gesture, u32); 10] = [
    (Gesture::Touch, 15),
    (Gesture::Drag, 10),
    (Gesture::Pinch, 2),
    (Gesture::Trackball, 15),
    (Gesture::Key(&[19, 20, 21, 22]), 25),
    (Gesture::Key(&[82, 23]), 15),
    (Gesture::Key(&[HOME, 4, 5, 24, 25, 164, 91]), 2),
    (Gesture::AppSwitch, 2),
    (Gesture::Flip, 1),
    (Gesture::AnyKey, 13),
];

#[derive(Default)]
struct Orders {
    package: String,
    seed: Option<i64>,
    throttle: Duration,
    verbose: bool,
    ignore_crashes: bool,
    ignore_timeouts: bool,
    bug_reports: bool,
    count: u64,
}

impl Orders {
    /// One package only.
    fn parse(mut arguments: &[&str]) -> Option<Self> {
        let mut orders = Self::default();
        loop {
            let (option, mut rest) = arguments.split_first()?;
            let mut value = || rest.split_off_first().copied();
            match *option {
                "-p" if orders.package.is_empty() => orders.package = value()?.to_owned(),
                "-c" => _ = value().filter(|category| *category == CATEGORY)?,
                "-s" => orders.seed = Some(value()?.parse().ok()?),
                "--throttle" => orders.throttle = Duration::from_millis(value()?.parse().ok()?),
                "-v" => orders.verbose = true,
                "--ignore-crashes" => orders.ignore_crashes = true,
                "--ignore-timeouts" => orders.ignore_timeouts = true,
                "--bugreport" => orders.bug_reports = true,
                "--ignore-security-exceptions" => {}
                count => {
                    orders.count = count.parse().ok()?;
                    return (rest.is_empty() && !orders.package.is_empty()).then_some(orders);
                }
            }
            arguments = rest;
        }
    }
}

/// What it says of its arguments, as captured from a device.
fn echo(arguments: &[&str]) -> String {
    let mut lines: Vec<_> = arguments.iter().map(|it| format!("  bash arg: {it}\n")).collect();
    lines.push(format!("args: [{}]\n", arguments.join(", ")));
    lines.extend(arguments.iter().map(|argument| format!(" arg: \"{argument}\"\n")));
    let values = arguments.windows(2).filter(|pair| matches!(pair[0], "-p" | "-c"));
    lines.extend(values.map(|pair| format!("data=\"{}\"\n", pair[1])));
    lines.concat()
}

/// Monkey outlives the shell that started it: only a signal or its count ends it.
pub(super) async fn run(call: &Call<'_>, arguments: &[&str]) -> Option<Reply> {
    let orders = Orders::parse(arguments)?;
    call.spend(Operation::InputCommand).await;
    if call.device.api() >= 26 {
        call.print(echo(arguments)).await;
    }
    let monkey = {
        let android = &mut *call.device.android();
        if android.display.resolve(&Intent::launcher(&orders.package)).is_err() {
            return Some(
                Reply::line("** No activities found to run, monkey aborted.").with_status(252),
            );
        }
        let pid = android.new_id();
        android.monkeys.insert(pid);
        let seed = orders.seed.unwrap_or(android.wall_time(android.now));
        let said = format!(
            ":Monkey: seed={seed} count={}\n:AllowPackage: {}\n",
            orders.count, orders.package
        );
        Monkey {
            pid,
            random: ChaCha8Rng::seed_from_u64(seed as u64),
            said: if orders.verbose { said } else { String::new() },
            events: 0,
            log_read: *android.log.written.borrow(),
            orders,
        }
    };
    let (ended, status) = oneshot::channel();
    let (device, stdout, deadline) =
        (call.device.clone(), call.stdio.stdout.clone(), call.deadline);
    call.device.hub.spawn(async move { ended.send(monkey.play(device, stdout, deadline).await) });
    Some(Reply::silent().with_status(status.await.unwrap_or(TERMINATED)))
}

struct Monkey {
    orders: Orders,
    pid: u32,
    random: ChaCha8Rng,
    /// What it has yet to print.
    said: String,
    events: u64,
    log_read: u64,
}

impl Monkey {
    async fn play(mut self, device: Arc<Device>, stdout: Sink, deadline: Option<Duration>) -> u8 {
        let mut gesture = Gesture::AppSwitch;
        let status = loop {
            let before = self.events;
            let ended = self.step(&mut device.android(), gesture, deadline);
            stdout.write(&device, std::mem::take(&mut self.said).into()).await;
            if let Some(status) = ended {
                break status;
            }
            // It pauses when a key or a finger comes up, and a trackball has neither.
            let throttle = if let Gesture::Trackball = gesture {
                Duration::ZERO
            } else {
                self.orders.throttle
            };
            device.clock.pass(throttle + INJECTION * (self.events - before) as u32).await;
            tokio::task::yield_now().await;
            let chosen = GESTURES.choose_weighted(&mut self.random, |(_, percent)| *percent);
            gesture = chosen.map_or(Gesture::Touch, |(gesture, _)| *gesture);
        };
        device.android().monkeys.remove(&self.pid);
        status
    }

    /// Gives the exit status once it has ended.
    fn step(
        &mut self,
        android: &mut Android,
        gesture: Gesture,
        deadline: Option<Duration>,
    ) -> Option<u8> {
        let is_late =
            deadline.is_some_and(|deadline| Duration::from_millis(android.now) > deadline);
        if is_late || !android.monkeys.contains(&self.pid) {
            return Some(TERMINATED);
        }
        let aborted = self.meets_an_error(android);
        if !aborted && self.events < self.orders.count {
            self.events += self.send(android, gesture);
            self.keep_to_its_package(android);
            if self.events < self.orders.count {
                return None;
            }
        }
        android.lock_rotation(Some(0));
        android.lock_rotation(None);
        let events = self.events.min(self.orders.count);
        if aborted {
            let _ =
                writeln!(self.said, "** Monkey aborted due to error.\nEvents injected: {events}");
            return Some(events as u8);
        }
        let _ = writeln!(self.said, "Events injected: {events}");
        self.say(format_args!("// Monkey finished"));
        Some(0)
    }

    fn say(&mut self, line: std::fmt::Arguments) {
        if self.orders.verbose {
            let _ = writeln!(self.said, "{line}");
        }
    }

    /// Gives the number of events that the gesture was made of.
    fn send(&mut self, android: &mut Android, gesture: Gesture) -> u64 {
        let key = match gesture {
            Gesture::Touch => return self.drag(android, 0),
            Gesture::Drag => {
                let moves = self.random.random_range(0..10);
                return self.drag(android, moves);
            }
            Gesture::Pinch => return 4 + self.random.random_range(0..10),
            Gesture::Trackball => return 10,
            Gesture::Flip => return 1,
            Gesture::AppSwitch => {
                if let Ok(started) =
                    android.display.start(android.now, &Intent::launcher(&self.orders.package))
                {
                    let component = short_component(&started.package, &android.display.resumed().1);
                    self.say(format_args!(
                        ":Switch: #Intent;category={CATEGORY};component={component};end"
                    ));
                }
                return 1;
            }
            Gesture::Key(keys) => keys[self.random.random_range(0..keys.len())],
            Gesture::AnyKey => self.random.random_range(1..280),
        };
        // Home would start a package that is not allowed.
        if key != HOME && !NEVER_SENT.contains(&key) {
            android.press_key(key);
        }
        2
    }

    /// The finger comes up at once, so Monkey never makes a long press.
    fn drag(&mut self, android: &mut Android, moves: u64) -> u64 {
        let (width, height) = android.screen_size();
        let from = [width, height].map(|size| self.random.random_range(0..size) as f32);
        let drift = [(); 2].map(|()| self.random.random_range(-25.0..25.0_f32));
        let mut to = from;
        for _ in 0..=moves {
            for (axis, size) in [width, height].into_iter().enumerate() {
                to[axis] =
                    (to[axis] + self.random.random::<f32>() * drift[axis]).clamp(0.0, size as f32);
            }
        }
        self.say(format_args!(":Sending Touch (ACTION_DOWN): 0:({:.1},{:.1})", from[0], from[1]));
        self.say(format_args!(":Sending Touch (ACTION_UP): 0:({:.1},{:.1})", to[0], to[1]));
        if android.takes_input() {
            let [from, to] = [from, to].map(|[x, y]| (x as i32, y as i32));
            android.display.swipe(android.now, from, to, 0);
        }
        2 + moves
    }

    /// Android would not have started the other app at all.
    fn keep_to_its_package(&mut self, android: &mut Android) {
        let (front, _) = android.display.resumed();
        let is_another_app = front != self.orders.package && front != LAUNCHER;
        if is_another_app && android.display.pid(&front).is_some() {
            android.force_stop(&front);
            self.say(format_args!("    // Rejecting start of Intent {{ }} in package {front}"));
        }
    }

    /// Reports new crashes and ANRs, and says whether one ends the run.
    fn meets_an_error(&mut self, android: &mut Android) -> bool {
        let lines = android.log.read(&[Buffer::Events], self.log_read, i64::MIN);
        self.log_read = *android.log.written.borrow();
        let (mut aborted, mut reports) = (false, Vec::new());
        for line in lines {
            let fields: Vec<_> = line.text.trim_start_matches('[').split(',').collect();
            let (heading, pid, process, ignored, report) = match (line.tag.as_str(), &fields[..]) {
                ("am_crash", [pid, _, process, ..]) => {
                    ("CRASH", pid, process, self.orders.ignore_crashes, "app_crash")
                }
                ("am_anr", [_, pid, process, ..]) => {
                    ("NOT RESPONDING", pid, process, self.orders.ignore_timeouts, "anr_")
                }
                _ => continue,
            };
            let _ = writeln!(self.said, "// {heading}: {process} (pid {pid})");
            reports.push(format!("/sdcard/{report}{process}_{}.txt", line.origin.time));
            aborted |= !ignored;
        }
        for path in reports.into_iter().filter(|_| self.orders.bug_reports) {
            let _ = android.files.write(&path, "A stand-in for a bug report.\n".into(), false);
        }
        aborted
    }
}
