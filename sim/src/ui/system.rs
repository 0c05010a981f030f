//! The windows that belong to Android: status bar, keyboard, toast, permission prompt and error dialogs.

use super::element::{Element, ErrorChoice, Gravity, Target, class};
use super::font::Face;
use super::input::{KEY_DELETE, KEY_ENTER};
use super::permission::Group;
use super::theme::Color;
use super::widgets::Look;
use super::{Environment, Network};
use crate::app::format::Style;

pub(super) const SYSTEM_UI: &str = "com.android.systemui";
/// Stands for every app that a hosted one opens, such as a browser.
pub(super) const OTHER_APP: &str = "com.android.otherapp";
pub(super) const KEYBOARD: &str = "com.google.android.inputmethod.latin";

/// A dialog about a process that crashed or does not respond.
#[derive(Clone)]
pub(super) struct ErrorDialog {
    pub package: String,
    pub label: String,
    pub crashed: bool,
}

pub(super) fn status_bar(look: &Look, env: &Environment, time: &str, ink: Color) -> Element {
    let id = |name| format!("{SYSTEM_UI}:id/{name}");
    let clock = look.text(time, Face::Regular, 12, ink).id(id("clock")).described(time).weighted();
    let icons = [
        (env.do_not_disturb, "do_not_disturb_on", "Do Not Disturb"),
        (env.network == Network::Wifi, "wifi", "Wifi signal full."),
        (env.network != Network::None, "signal_cellular_4_bar", "Phone signal full."),
        (env.network == Network::None, "signal_cellular_off", "No internet"),
        (env.battery_saver, "battery_saver", "Battery Saver is on."),
        (!env.battery_saver, "battery_full", "Battery 100 percent."),
    ];
    let icons = icons
        .into_iter()
        .filter(|icon| icon.0)
        .map(|(_, icon, says)| look.icon(icon, 15, ink).described(says));
    let icons = Element::row(icons).narrow().spaced(look.dp(3)).id(id("system_icons"));
    let contents =
        Element::row([clock, icons]).tall().padded(look.dp(16), 0).id(id("status_bar_contents"));
    Element::frame([Element::frame([contents]).tall().id(id("status_bar"))]).tall()
}

pub(super) fn keyboard(look: &Look, height: i32) -> Element {
    let key = |face: Element, name: &str, target, weight| {
        let key =
            Element::frame([face.centered()]).sealed(class::FRAME, "").described(name).tap(target);
        Element {
            weight,
            ..key.high(height / 4 - look.dp(8)).filled(look.theme.background, look.dp(6))
        }
    };
    let letter = |c: char| {
        let name = c.to_string();
        key(look.text(&name, Face::Regular, 17, look.theme.text), &name, Target::Type(c), 2)
    };
    let command =
        |icon, name, code| key(look.icon(icon, 20, look.theme.text), name, Target::Key(code), 3);
    let space = key(Element::blank(), "Space", Target::Type(' '), 11);
    let rows: [Vec<Element>; 4] = [
        "qwertyuiop".chars().map(letter).collect(),
        "asdfghjkl".chars().map(letter).collect(),
        "zxcvbnm".chars().map(letter).chain([command("backspace", "Delete", KEY_DELETE)]).collect(),
        vec![
            letter('@'),
            letter(','),
            space,
            letter('.'),
            command("keyboard_return", "Enter", KEY_ENTER),
        ],
    ];
    let rows =
        Element::column(rows.map(|keys| Element::row(keys).spaced(look.dp(4)))).spaced(look.dp(6));
    let area = rows.padded(look.dp(4), look.dp(7)).id("android:id/inputArea");
    Element::frame([area]).tall().filled(look.theme.container, 0)
}

pub(super) fn toast(look: &Look, text: &str) -> Element {
    let text =
        look.text(text, Face::Regular, 14, look.theme.background).lines(2).class(class::NONE);
    let toast = text.padded(look.dp(18), look.dp(11)).filled(look.theme.muted, look.dp(22));
    toast.margin(look.dp(24), look.dp(72)).placed(Gravity::Center, Gravity::End)
}

/// The strip behind a system bar.
pub(super) fn bar_background(id: &str, height: i32, side: Gravity, color: Color) -> Element {
    Element::frame([])
        .class(class::VIEW)
        .id(id)
        .high(height)
        .filled(color, 0)
        .placed(Gravity::Start, side)
}

/// The package that asks for permissions, and the one that its ids and classes are named after.
pub(super) fn permission_controller(api: u32) -> (&'static str, &'static str) {
    match api {
        ..29 => ("com.google.android.packageinstaller", "com.android.packageinstaller"),
        _ => ("com.google.android.permissioncontroller", "com.android.permissioncontroller"),
    }
}

pub(super) fn permission_prompt(look: &Look, api: u32, app: &str, group: &Group) -> Element {
    let id = |name: &str| format!("{}:id/{name}", permission_controller(api).1);
    let icon = look.icon(group.icon, 28, look.theme.primary).id(id("permission_icon"));
    let message = look.styled(&format!("Allow {app} to {}?", group.purpose), Style::Title, None);
    let message = message.id(id("permission_message"));
    let button = |label: &str, name: &str, style, allow| {
        look.button(label, style, None, None)
            .id(id(&format!("permission_{name}_button")))
            .tap(Target::Permit(allow))
    };
    if api < 29 {
        let choices = [("Deny", "deny", false), ("Allow", "allow", true)];
        let choices = choices.map(|(label, name, allow)| {
            button(&look.word(label).to_uppercase(), name, Style::Plain, allow)
        });
        let choices = Element::row(choices)
            .narrow()
            .id(id("button_group"))
            .placed(Gravity::End, Gravity::Start);
        let question =
            Element::row([icon, message.weighted()]).spaced(look.dp(16)).id(id("desc_container"));
        let dialog = Element::column([question, choices]).id(id("dialog_container"));
        return look.floating(dialog.spaced(look.dp(10)).padded(look.dp(20), look.dp(16)));
    }
    let mut choices = match group.while_in_use && api >= 30 {
        true => vec![
            ("While using the app", "allow_foreground_only", true),
            ("Only this time", "allow_one_time", true),
        ],
        false => vec![("Allow", "allow", true)],
    };
    choices.push((if api > 30 { "Don’t allow" } else { "Deny" }, "deny", false));
    let choices = choices
        .into_iter()
        .map(|(label, name, allow)| button(look.word(label), name, Style::Tonal, allow).wide());
    let mut parts =
        vec![Element::column([icon.centered(), message.centered()]).id(id("content_container"))];
    if api > 30 && group.icon == "location_on" {
        let radios = [("Precise", "fine", true), ("Approximate", "coarse", false)].map(
            |(label, name, checked)| {
                let radio = look.toggle(class::RADIO, label, checked).tap(Target::Nothing);
                radio.id(id(&format!("permission_location_accuracy_radio_{name}"))).weighted()
            },
        );
        parts.push(Element::row(radios).id(id("permission_location_accuracy_radio_group")));
    }
    parts.push(Element::column(choices).spaced(look.dp(4)));
    let dialog =
        Element::column(parts).id(id("grant_dialog")).tap(Target::Nothing).spaced(look.dp(8));
    look.floating(
        Element::column([dialog.padded(look.dp(14), look.dp(16))]).id(id("grant_singleton")),
    )
}

pub(super) fn error_dialog(look: &Look, api: u32, dialog: &ErrorDialog) -> Element {
    let close = ("Close app", "close", ErrorChoice::Close);
    let (state, choices) = match (dialog.crashed, api) {
        (false, _) => ("isn't responding", vec![close, ("Wait", "wait", ErrorChoice::Wait)]),
        (true, ..28) => ("has stopped", vec![("Open app again", "restart", ErrorChoice::Restart)]),
        (true, _) => {
            ("keeps stopping", vec![("App info", "app_info", ErrorChoice::AppInfo), close])
        }
    };
    let title = look.text(&format!("{} {state}", dialog.label), Face::Regular, 19, look.theme.text);
    let title = Element::row([title.id("android:id/alertTitle")]).id("android:id/title_template");
    let buttons = choices.into_iter().map(|(label, name, choice)| {
        let button = look.button(look.word(label), Style::Plain, None, None);
        button.id(format!("android:id/aerr_{name}")).tap(Target::Error(choice))
    });
    let custom = Element::frame([Element::column(buttons)]).id("android:id/custom");
    let panels = [
        Element::column([title]).id("android:id/topPanel"),
        Element::frame([custom]).id("android:id/customPanel"),
    ];
    let panel = Element::column(panels).id("android:id/parentPanel");
    look.floating(panel.spaced(look.dp(12)).padded(look.dp(22), look.dp(18)))
}
