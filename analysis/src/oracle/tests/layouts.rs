//! Widgets and layouts that real apps are full of.

use std::{io::Cursor, time::Duration};

use image::{ImageFormat, Rgb, RgbImage};

use super::*;

const NONE: [&str; 0] = [];

fn group(class: &str, more: &str, content: &str) -> String {
    format!(r#"<node class="{class}" bounds="[0,0][400,300]" {more}>{content}</node>"#)
}

#[test]
fn a_picker_that_has_turned_has_lost_its_value() {
    let picker = |values: [&str; 3]| {
        let wheel = widget("Button", "", values[0], 0, "")
            + &widget("EditText", "input", values[1], 50, "")
            + &widget("Button", "", values[2], 100, "");
        group("android.widget.NumberPicker", r#"scrollable="true""#, &wheel)
    };
    let case = Case::new(&picker(["4", "5", "6"]), &picker(["6", "7", "8"]));
    assert_eq!(case.summaries(), [r#""5" becomes "7""#]);
}

#[test]
fn a_list_must_keep_its_order_and_its_position_unless_those_vary_anyway() {
    let rows = ["Ash", "Beech", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Oak"];
    for (ours, theirs, summary) in [
        (
            list(&rows[..3], 0),
            list(&["Beech", "Ash", "Cedar"], 0),
            "the rows of a list change their order",
        ),
        (list(&rows, 100), list(&rows, 0), "the screen loses its scroll position"),
    ] {
        let mut case = Case::new(&ours, &theirs);
        assert_eq!(case.summaries(), [summary]);
        for mask in Noise::between(&case.views[0], &case.views[1]) {
            case.noise.add(mask);
        }
        assert_eq!(case.summaries(), NONE);
    }
    let [ours, theirs] = [100, 0].map(|offset| {
        screen(&list(&rows, offset), "").replace(r#"rotation="0""#, r#"rotation="1""#)
    });
    assert_eq!(Case::of(APP, &ours, &theirs).summaries(), NONE);
    assert_eq!(Case::new(&list(&rows, 60), &list(&rows, 20)).summaries(), NONE);
}

#[test]
fn another_parent_a_repeated_description_and_the_dots_of_a_password_are_no_difference() {
    let back = |more| widget("TextView", "", "Back", 0, more);
    let password = |dots| widget("EditText", "pin", dots, 0, r#"password="true""#);
    for (ours, theirs) in [
        (back(""), group("LinearLayout", "", &back(""))),
        (back(""), back(r#"content-desc="Back""#)),
        (password("••••"), password("•••")),
    ] {
        assert_eq!(Case::new(&ours, &theirs).summaries(), NONE, "{theirs}");
    }
    assert_eq!(Case::new(&password("••••"), &password("")).symptoms(), [Symptom::LostValue]);
}

#[test]
fn a_button_and_its_wrapper_are_not_one_thing_shown_twice() {
    let button = |content: &str| group("android.view.View", r#"clickable="true""#, content);
    let text = label("", "Pay", 0);
    let case = Case::new(&button(&text), &button(&button(&text)));
    assert!(!case.symptoms().contains(&Symptom::DuplicatedWidget));
}

#[test]
fn a_lost_dialog_menu_or_screen_is_named_by_its_text() {
    let page = |title: &str| {
        let rows: String =
            (1..4).map(|row| label(title, &format!("{title} {row}"), row * 50)).collect();
        screen(&(widget("ImageButton", title, "", 0, r#"content-desc="Navigate up""#) + &rows), "")
    };
    let window = |content: String| {
        format!(
            r#"<hierarchy><node package="{APP}" bounds="[0,0][400,200]">{content}</node></hierarchy>"#
        )
    };
    let dialog = window(label("title", "Rename", 0) + &widget("Button", "ok", "OK", 50, ""));
    let menu = window(label("item", "About", 0));
    for (ours, theirs, summary) in [
        (&dialog, &page("Inbox"), r#"the dialog "Rename" closes"#),
        (&page("Inbox"), &dialog, r#"the dialog "Rename" opens"#),
        (&menu, &page("Inbox"), r#"the pop-up with "About" closes"#),
        (&page("Sent"), &page("Inbox"), r#"the screen with "Sent 1" is not the one shown"#),
    ] {
        assert_eq!(Case::of(APP, ours, theirs).summaries(), [summary]);
    }
}

#[test]
fn a_timer_may_be_a_little_out_of_step_but_may_not_start_again() {
    let timer = |ours, theirs| Case::new(&label("left", ours, 0), &label("left", theirs, 0));
    let ticking = timer("25:00", "24:58");
    let judge = |theirs, lag| {
        let mut case = timer("20:03", theirs);
        case.allowed.lag = Duration::from_secs(lag);
        for mask in Noise::over_time(&ticking.views[0], &ticking.views[1]) {
            case.noise.add(mask);
        }
        case.symptoms()
    };
    assert_eq!((judge("19:57", 0), judge("19:30", 30)), (vec![], vec![]));
    assert_eq!(judge("24:59", 30), [Symptom::ChangedValue]);

    let (plays, mut restarted) = (timer("24:58", "21:10"), timer("20:03", "24:59"));
    for mask in Noise::across_plays(&plays.views[0], &plays.views[1]) {
        restarted.noise.add(mask);
    }
    assert_eq!(restarted.symptoms(), [Symptom::ChangedValue]);
}

#[test]
fn an_icon_that_stays_dark_on_a_dark_page_cannot_be_read() {
    let picture = |page: u8| {
        let is_icon = |x, y| (20..40).contains(&x) && (20..40).contains(&y);
        let image =
            RgbImage::from_fn(400, 800, |x, y| Rgb([if is_icon(x, y) { 35 } else { page }; 3]));
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, ImageFormat::Png).unwrap();
        Picture::decode(png.get_ref()).unwrap()
    };
    let flaws = |more: &str| {
        let icon =
            format!(r#"<node class="android.widget.ImageView" bounds="[0,0][60,60]" {more}/>"#);
        Case::new(&icon, &icon)
            .judge(|it| it.pictures([&picture(255), &picture(10)], true, false))
            .len()
    };
    assert_eq!((flaws(r#"clickable="true""#), flaws("")), (1, 0));
}

#[test]
fn at_another_size_an_action_may_move_into_the_overflow_but_a_button_may_not_go() {
    let bar = |content: &str| {
        format!(r#"<node resource-id="{APP}:id/toolbar" bounds="[0,0][400,50]">{content}</node>"#)
    };
    let share = widget("Button", "share", "Share", 0, r#"clickable="true""#);
    let overflow =
        widget("ImageView", "", "", 0, r#"content-desc="More options" clickable="true""#);
    let save = widget("Button", "save", "Save", 400, r#"clickable="true""#);
    let resized = |theirs: String| {
        let mut case = Case::new(&(bar(&share) + &save), &theirs);
        case.allowed.reflowed = true;
        case.summaries()
    };
    assert_eq!(resized(bar(&overflow) + &save), NONE);
    assert_eq!(resized(bar(&overflow)), [r#""Save" is missing"#]);
}

#[test]
fn a_row_that_is_cut_to_a_sliver_has_not_changed() {
    let page = |last: &str, bottom: i32| {
        let row = |text: &str, top: i32, bottom: i32| {
            format!(r#"<node class="Row" text="{text}" bounds="[0,{top}][400,{bottom}]"/>"#)
        };
        let rows = row("Ash", 0, 140) + &row(last, 140, bottom);
        format!(
            r#"<node class="List" scrollable="true" bounds="[0,0][400,{bottom}]">{rows}</node>"#
        )
    };
    let mut case = Case::new(&page("Oak, 12 m", 300), &page("Oak", 150));
    case.allowed.reflowed = true;
    assert_eq!(case.summaries(), NONE);
}

#[test]
fn a_translated_label_is_not_missing_because_only_one_device_has_a_keyboard() {
    let keyboard = r#"<node package="com.android.inputmethod.latin" bounds="[0,500][400,800]"/>"#;
    let times = |first, second| label("at", first, 0) + &label("at", second, 300);
    let ours = screen(&times("9:00 AM", "9:05 AM"), keyboard);
    let mut case = Case::of(APP, &ours, &screen(&times("09:00", "09:05"), ""));
    (case.allowed.reflowed, case.allowed.language) = (true, Some("de".into()));
    assert_eq!(case.summaries(), NONE);
}

#[test]
fn a_screen_with_nothing_translated_counts_once_the_app_is_known_to_have_the_language() {
    let page = widget("Button", "", "Sort by price", 0, "");
    let mut case = Case::new(&page, &page);
    case.allowed.language = Some("de".into());
    assert_eq!(case.judge(|it| it.wording()), []);
    case.allowed.has_translated = true;
    assert_eq!(case.judge(|it| it.wording()).len(), 1);
}

#[test]
fn a_dialog_that_uncovers_a_progress_bar_has_closed() {
    let content = label("title", "Rename", 0) + &widget("Button", "ok", "OK", 50, "");
    let dialog = format!(
        r#"<hierarchy><node package="{APP}" bounds="[0,0][400,200]">{content}</node></hierarchy>"#
    );
    let page = screen(&widget("ProgressBar", "steps", "", 0, ""), "");
    assert_eq!(Case::of(APP, &dialog, &page).summaries(), [r#"the dialog "Rename" closes"#]);
}

#[test]
fn what_lies_under_an_open_drawer_need_not_be_drawn() {
    let picture = |ink: u8| {
        let image =
            RgbImage::from_fn(400, 800, |x, _| Rgb([if x % 4 == 0 { ink } else { 255 }; 3]));
        let mut png = Cursor::new(Vec::new());
        image.write_to(&mut png, ImageFormat::Png).unwrap();
        Picture::decode(png.get_ref()).unwrap()
    };
    let flaws = |drawer: &str| {
        let page = group("a.DrawerLayout", "", &(label("sum", "Total", 100) + drawer));
        Case::new(&page, &page)
            .judge(|it| it.pictures([&picture(0), &picture(255)], false, false))
            .len()
    };
    assert_eq!((flaws(""), flaws(&group("FrameLayout", "", ""))), (1, 0));
}

#[test]
fn a_drawer_is_known_by_its_width_whichever_panel_comes_first() {
    let drawer = r#"<node class="View" text="drawer" bounds="[0,0][300,300]"/>"#;
    let rest = group("View", r#"text="rest""#, "");
    for panels in [format!("{drawer}{rest}"), format!("{rest}{drawer}")] {
        let xml = format!("<hierarchy>{}</hierarchy>", group("a.DrawerLayout", "", &panels));
        let screen = tandem_shared::screen::Screen::parse(xml).unwrap();
        let view = crate::screen::View::new(screen.into(), "");
        let hidden = (0..3).filter(|&node| view.is_under_drawer(node));
        assert_eq!(Vec::from_iter(hidden.map(|node| &view.node(node).text)), ["rest"]);
    }
}

#[test]
fn a_page_about_permissions_may_offer_to_ask_for_them() {
    let prompt = |heading: &str| {
        let page = |more: String| label("title", heading, 0) + &more;
        let case = Case::new(
            &page(widget("ImageView", "done", "", 50, "")),
            &page(widget("Button", "ask", "Set up", 50, "")),
        );
        case.judge(|it| it.prompt(&[tandem_shared::strategy::Topic::Permission])).is_some()
    };
    assert!(prompt("Your permissions") && !prompt("Your profile"));
}

#[test]
fn androids_time_picker_may_follow_the_hour_format() {
    let picker = |content: String| group("android.widget.TimePicker", "", &content);
    let twelve = picker(label("hours", "9", 0) + &widget("RadioButton", "am", "AM", 50, ""));
    let mut case = Case::new(&twelve, &picker(label("hours", "09", 0)));
    assert_ne!(case.summaries(), NONE);
    case.allowed.times_differ = true;
    assert_eq!(case.summaries(), NONE);
}
