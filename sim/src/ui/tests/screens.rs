use proptest::prelude::*;
use quick_xml::events::Event;

use super::super::input::{KEY_BACK, KEY_DELETE};
use super::*;

const FORM: &str = r#"
[screens.main]
field.name = ""
title = "'Form'"
views = [
  { input = "'Name'", id = "name", bind = "name" },
  { button = "'Next'", id = "next", tap = "open('list')" },
  { button = "'Clock'", tap = "open('clock')" },
]
[screens.list]
views = [{ each = "range(40)", tile = "'Row ' + item", subtitle = "'More'", tap = "toast(item)" }]
[screens.clock]
views = [{ text = "now(500)" }]
"#;

fn attribute_values(xml: &str, name: &str) -> Vec<String> {
    let (mut reader, mut values) = (quick_xml::Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                let attribute = tag.try_get_attribute(name).unwrap();
                values.extend(attribute.map(|it| {
                    it.decode_and_unescape_value(reader.decoder()).unwrap().into_owned()
                }));
            }
            Event::Eof => return values,
            _ => {}
        }
    }
}

#[test]
fn a_transition_shows_the_old_screen_and_then_a_moving_one() {
    let mut phone = Phone::running(FORM);
    let (start, (x, y)) = (phone.now, phone.find("Next").unwrap().bounds.middle());
    let old = phone.display.u2_xml(start, 50, false);
    phone.display.tap(start, x, y);
    let [early, first, second, settled, later] =
        [50, 150, 250, 300, 900].map(|at| phone.display.u2_xml(start + at, 50, false));
    assert_eq!(early, old);
    assert!(first.contains("Row 0") && first != second && second != settled && settled == later);
}

#[test]
fn a_screen_that_ticks_is_never_idle() {
    let mut phone = Phone::running(FORM);
    assert_eq!(phone.display.wait_for_idle(phone.now, 1000, 20_000), Some(2000));
    phone.now = 2000;
    phone.tap("Clock");
    assert_eq!(phone.display.wait_for_idle(phone.now, 1000, 20_000), None);
}

#[test]
fn the_keyboard_is_a_window_that_only_u2_reports() {
    let mut phone = Phone::running(FORM);
    phone.tap("Name");
    let packages =
        |xml: &str| std::collections::BTreeSet::from_iter(attribute_values(xml, "package")).len();
    assert_eq!(packages(&phone.display.u2_xml(phone.now, 50, false)), 3);
    assert_eq!(packages(&phone.display.uiautomator_xml(phone.now).unwrap()), 1);
    phone.display.type_text(phone.now, "añb");
    phone.key(KEY_DELETE);
    phone.key(KEY_BACK);
    assert!(phone.shows("añ") && !phone.display.keyboard_shown());
    phone.set(|env| env.rotation = 1);
    assert!(phone.shows("añ"), "Android saves a view that has an id");
}

#[test]
fn the_order_of_windows_depends_on_the_device() {
    let first =
        |seed| Phone::new(30, seed, &probe("views", FORM)).display.windows(9000)[0].package.clone();
    assert!((1..20).any(|seed| first(seed) != first(0)));
}

#[test]
fn each_toolkit_reports_a_button_in_its_own_way() {
    let described = |toolkit| {
        let nodes = Phone::new(34, 1, &probe(toolkit, FORM)).nodes();
        let button = nodes.iter().filter(|node| node.clickable).nth(1).unwrap();
        let inside: Vec<_> = button.children.iter().map(|child| child.text.as_str()).collect();
        format!(
            "{} {}/{}/{} {inside:?}",
            button.class, button.resource_id, button.text, button.description
        )
    };
    assert_eq!(described("views"), "android.widget.Button org.example.probe:id/next/Next/ []");
    assert_eq!(described("compose"), "android.view.View // [\"Next\", \"\"]");
    assert_eq!(described("flutter"), "android.widget.Button //Next []");
    let mut flutter = Phone::new(34, 1, &probe("flutter", FORM));
    flutter.tap("Next");
    assert!(flutter.shows("Row 0\nMore"));
}

#[test]
fn layout_follows_the_window_the_density_and_the_direction() {
    let mut phone = Phone::running(FORM);
    let normal = phone.find("Next").unwrap().bounds;
    phone.set(|env| env.locale = "ar-EG".into());
    assert_eq!(phone.find("Next").unwrap().bounds.right, WIDTH as i32 - normal.left);
    phone.set(|env| env.density = 480);
    assert_eq!(phone.find("Next").unwrap().bounds.height(), normal.height() * 3 / 2);
    assert!(phone.display.enter_split_screen(phone.now, phone.display.tasks()[0].id));
    phone.wait(1000);
    assert!(phone.window().root.bounds.height() < HEIGHT as i32 / 2);
    phone.set(|env| env.rotation = 1);
    assert_eq!(phone.display.picture(phone.now).dimensions(), (HEIGHT, WIDTH));
    phone.key(input::KEY_HOME);
    assert_eq!(phone.display.rotation(), 0, "the launcher is upright");
}

#[test]
fn a_list_scrolls_and_comes_back_from_a_rotation_slightly_moved() {
    let mut phone = Phone::running(FORM);
    phone.tap("Next");
    phone.swipe(1100, 270);
    assert!(!phone.shows("Row 0"));
    let before = phone.find("Row 10").unwrap().bounds.top;
    phone.set(|env| env.rotation = 1);
    phone.set(|env| env.rotation = 0);
    assert!((1..40).contains(&(phone.find("Row 10").unwrap().bounds.top - before)));
}

#[test]
fn the_png_holds_the_picture_and_a_toast_is_only_there() {
    let mut phone = Phone::running(FORM);
    phone.tap("Next");
    let (tree, png) = (phone.window(), phone.display.png(phone.now));
    assert!(
        image::load_from_memory(&png).unwrap().into_rgb8() == *phone.display.picture(phone.now)
    );
    phone.tap("Row 1");
    assert!(phone.window() == tree && phone.display.png(phone.now) != png);
    phone.wait(2000);
    assert_eq!(phone.display.png(phone.now), png);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_typed_text_is_drawn_and_comes_back_from_both_dumps(text in "([<>&\"' 😀م中]|\\PC){1,30}") {
        let mut phone = Phone::running(FORM);
        phone.tap("Name");
        phone.display.set_text(phone.now, &text);
        phone.display.picture(phone.now);
        for xml in [phone.display.u2_xml(phone.now, 50, false), phone.display.uiautomator_xml(phone.now).unwrap()] {
            prop_assert!(attribute_values(&xml, "text").contains(&text));
        }
    }
}

#[test]
fn a_sideways_swipe_and_the_enter_key_run_their_scripts() {
    let mut phone = Phone::running(
        r#"[screens.main]
        saved = { said = "nothing", draft = "" }
        views = [
          { input = "'Draft'", bind = "draft", on_enter = "said = 'entered'" },
          { tile = "said", swipe = "said = 'swiped'" },
        ]"#,
    );
    let (x, y) = phone.find("nothing").unwrap().bounds.middle();
    phone.display.swipe(phone.now, (x, y), (x, y + 200), 300);
    phone.key(66);
    assert!(phone.shows("nothing"));
    phone.display.swipe(phone.now, (x, y), (x + 200, y), 300);
    phone.wait(1000);
    assert!(phone.shows("swiped"));
    phone.tap("Draft");
    phone.key(66);
    assert!(phone.shows("entered"));
}
