//! Random events that depend only on a seed and on the screen.

use std::time::Duration;

use anyhow::Context;
use rand::{Rng, seq::IndexedRandom};
use tandem_agent::device::Device;
use tandem_shared::{
    campaign::Key,
    screen::{Node, Screen},
    setting::Setting,
};
use tandem_tests::JvmLab;

#[derive(Clone, Copy, Debug)]
pub enum Event {
    Launch,
    Back,
    Turn(bool),
    Tap((i32, i32)),
    LongTap((i32, i32)),
    Scroll((i32, i32)),
    Type((i32, i32)),
}

pub fn choose(screen: &Screen, package: &str, random: &mut impl Rng) -> Event {
    let own = || screen.nodes.iter().filter(|node| node.package == package);
    if own().next().is_none() {
        let is_home = screen.nodes.iter().any(|node| node.package.contains("launcher"));
        return if is_home { Event::Launch } else { Event::Back };
    }
    let mut events = vec![Event::Back, Event::Turn(screen.rotation == 0)];
    for node in own().filter(|node| node.enabled && node.bounds.area() > 0) {
        let is_row = node.parent.is_some_and(|list| screen.nodes[list].short_class() == "ListView");
        let at = node.bounds.centre();
        events.extend(
            (node.clickable || is_row).then_some([Event::Tap(at); 3]).into_iter().flatten(),
        );
        events.extend(node.long_clickable.then_some(Event::LongTap(at)));
        events.extend(node.scrollable.then_some(Event::Scroll(at)));
        events.extend(node.is_editable().then_some(Event::Type(at)));
    }
    events.choose(random).copied().unwrap_or(Event::Back)
}

pub async fn play(
    lab: &JvmLab,
    device: &Device,
    screen: &std::sync::Arc<Screen>,
    event: Event,
) -> anyhow::Result<()> {
    match event {
        Event::Launch => device.launch(&lab.launcher).await?,
        Event::Back => device.key(Key::Back).await?,
        Event::Turn(turned) => drop(device.set(&Setting::Rotated(turned), &lab.package).await?),
        Event::Tap(at) => device.tap(at).await?,
        Event::LongTap(at) => device.long_tap(at).await?,
        Event::Scroll((x, y)) => {
            device.swipe((x, y), (x, y / 2), Duration::from_millis(600)).await?
        }
        Event::Type(at) => {
            let is_field = |node: &Node| node.is_editable() && node.bounds.centre() == at;
            let field = screen.nodes.iter().position(is_field).context("the field is elsewhere")?;
            device.set_text(screen, field, "12").await?;
        }
    }
    Ok(())
}
