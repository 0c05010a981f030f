//! Devices, a page at a time.

use std::{collections::BTreeMap, time::SystemTime};

use axum::{
    Extension,
    extract::{Query, State},
};
use futures::future::join_all;
use maud::{Markup, html};
use serde::Deserialize;
use tandem_proto::v1::{Device, DeviceState, ListDevicesRequest, farm_service_server::FarmService};
use tandem_shared::store::Key;
use tonic::Request;

use super::{
    Page,
    frame::{self, Section, ago, pager, query, span, time},
};
use crate::{api::Api, front::tokens::Caller};

const DEVICES_PER_PAGE: usize = 48;
/// Each state's name and tone.
const STATES: [(&str, &str); 4] =
    [("busy", "accent"), ("idle", "good"), ("quarantined", "bad"), ("unavailable", "warn")];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    state: String,
    host: String,
    search: String,
    page: u16,
}

impl Filter {
    fn address(&self, state: &str, page: u16) -> String {
        let page = if page == 0 { String::new() } else { page.to_string() };
        query(&[("state", state), ("host", &self.host), ("search", &self.search), ("page", &page)])
    }
}

fn state(device: &Device) -> (&'static str, &'static str) {
    STATES[match device.state() {
        DeviceState::Busy => 0,
        DeviceState::Idle => 1,
        DeviceState::Quarantined => 2,
        DeviceState::Unavailable | DeviceState::Unspecified => 3,
    }]
}

/// One page of the devices that pass a filter, picked out as they go by.
struct Selection<'a> {
    filter: &'a Filter,
    /// By state, whatever state the filter asks for.
    counts: BTreeMap<&'static str, usize>,
    passed: usize,
    shown: Vec<Device>,
}

impl<'a> Selection<'a> {
    fn new(filter: &'a Filter) -> Self {
        Self { filter, counts: BTreeMap::new(), passed: 0, shown: Vec::new() }
    }

    fn offer(&mut self, device: Device) {
        let Filter { state: wanted, host, search, page } = self.filter;
        let mentions = |text: &String| text.to_lowercase().contains(&search.trim().to_lowercase());
        let words = device.info.iter().flat_map(|info| [&info.serial, &info.model]);
        if (!host.is_empty() && *host != device.agent)
            || !words.chain([&device.agent]).any(mentions)
        {
            return;
        }
        let (state, _) = state(&device);
        *self.counts.entry(state).or_default() += 1;
        if wanted.is_empty() || wanted == state {
            if self.passed / DEVICES_PER_PAGE == usize::from(*page) {
                self.shown.push(device);
            }
            self.passed += 1;
        }
    }

    fn has_more(&self) -> bool {
        self.passed > (usize::from(self.filter.page) + 1) * DEVICES_PER_PAGE
    }
}

pub(super) async fn page(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Query(filter): Query<Filter>,
) -> Page {
    let mut selection = Selection::new(&filter);
    let mut page_token = String::new();
    loop {
        let request = ListDevicesRequest { page_size: 1000, page_token };
        let listed = api.list_devices(Request::new(request)).await?.into_inner();
        listed.devices.into_iter().for_each(|device| selection.offer(device));
        page_token = listed.next_page_token;
        if page_token.is_empty() {
            break;
        }
    }
    let screens = join_all(selection.shown.iter().map(|device| screen_address(&api, device))).await;
    Ok(frame::page(
        Some(Section::Devices),
        Some(&caller),
        "Devices",
        &device_page(&selection, &screens, SystemTime::now()),
    ))
}

/// None unless the screenshot is in the store: it may be on its way, or its campaign deleted.
async fn screen_address(api: &Api, device: &Device) -> Option<String> {
    let key: Key = device.screenshot_key.parse().ok()?;
    api.artifacts().size(&key).await.ok()??;
    Some(format!("/{key}"))
}

fn device_page(selection: &Selection<'_>, screens: &[Option<String>], now: SystemTime) -> Markup {
    let Selection { filter, counts, shown, .. } = selection;
    let tab = |state: &str, name: &str, count: usize| {
        html! {
            a id={ "tab-" (name) } href=(filter.address(state, 0)) aria-current=[(filter.state == state).then_some("true")] {
                (name) " " b { (count) }
            }
        }
    };
    let previous = filter.page.checked_sub(1).map(|page| filter.address(&filter.state, page));
    let next =
        selection.has_more().then(|| filter.address(&filter.state, filter.page.saturating_add(1)));
    html! {
        section.verdict {
            h1 { "Devices" @if !filter.host.is_empty() { " of " (filter.host) } }
            form role="search" {
                input type="hidden" name="state" value=(filter.state);
                input type="hidden" name="host" value=(filter.host);
                input type="search" name="search" value=(filter.search) aria-label="Search" placeholder="Serial, model or host";
            }
        }
        div #devices data-live {
            nav.tabs aria-label="State" {
                (tab("", "all", counts.values().sum()))
                @for (state, _) in STATES { (tab(state, state, counts.get(state).copied().unwrap_or(0))) }
            }
            @if shown.is_empty() { p.card.quiet { "No such devices." } }
            ul.devices { @for (device, screen) in shown.iter().zip(screens) { (card(device, screen.as_deref(), now)) } }
            (pager([("Previous", previous), ("Next", next)]))
        }
    }
}

fn card(device: &Device, screen: Option<&str>, now: SystemTime) -> Markup {
    let info = device.info.clone().unwrap_or_default();
    let (state, tone) = state(device);
    html! {
        li.card {
            div.screen {
                @if let Some(address) = screen { img src=(address) alt="Latest screen"; } @else { "No stored screen" }
            }
            div {
                h2 { (info.serial) }
                p { span class={ "badge " (tone) } { (state) } @if info.simulated { " " span.badge.warn { "simulated" } } @if info.jvm { " " span.badge { "JVM" } } }
                p.quiet { (info.model) ", API " (info.api) br; (device.agent) }
                @for (key, value) in info.labels.iter().collect::<BTreeMap<_, _>>() { code.quiet { (key) "=" (value) " " } }
                @if let Some(attempt) = &device.attempt {
                    p { a id={ "work-" (device.agent) "/" (info.serial) } href={ "/campaigns/" (attempt.campaign_id) } {
                        "Shard " (attempt.shard) " of " (attempt.campaign_id)
                    } }
                }
                @if screen.is_some() { p.quiet { "Screen from a test " (ago(device.screenshot_time, now)) } }
                @if !device.reason.is_empty() { p.obstacle { (device.reason) } }
                @if let Some(then) = time(device.readmit_time) { p.quiet { "Back in " (span(now, then)) } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use tandem_proto::v1::DeviceInfo;

    use super::*;

    fn page_of_ten_thousand(filter: &Filter) -> String {
        let mut selection = Selection::new(filter);
        for number in 0..10_000 {
            let ill = number % 2500 == 2499;
            selection.offer(Device {
                agent: format!("host-{}", number / 100),
                info: Some(DeviceInfo {
                    serial: format!("emulator-{number}"),
                    ..Default::default()
                }),
                state: if ill { DeviceState::Quarantined } else { DeviceState::Idle }.into(),
                reason: if ill { "<b>hung</b> three times" } else { "" }.to_owned(),
                ..Default::default()
            });
        }
        device_page(&selection, &[const { None }; DEVICES_PER_PAGE], SystemTime::UNIX_EPOCH)
            .into_string()
    }

    #[test]
    fn ten_thousand_devices_are_counted_and_shown_a_page_at_a_time() {
        let second = page_of_ten_thousand(&Filter { page: 1, ..Default::default() });
        assert_eq!(second.matches("<li").count(), DEVICES_PER_PAGE);
        for part in
            ["all <b>10000</b>", "quarantined <b>4</b>", ">emulator-48<", r#"href="?page=2""#]
        {
            assert!(second.contains(part), "{part}");
        }
    }

    #[test]
    fn a_filter_finds_the_few_among_them() {
        let ill =
            page_of_ten_thousand(&Filter { state: "quarantined".into(), ..Default::default() });
        assert_eq!(ill.matches("&lt;b&gt;hung&lt;/b&gt; three times").count(), 4);
        assert!(!ill.contains("Next"));
        let filter =
            Filter { host: "host-7".into(), search: "ATOR-71".into(), ..Default::default() };
        assert_eq!(page_of_ten_thousand(&filter).matches("<li").count(), 10);
    }
}
