use proptest::{prelude::*, test_runner::RngSeed};
use tandem_shared::{campaign::WidgetPattern, strategy::Topic};

use super::*;

const ROWS: [&str; 8] = ["Ash", "Beech", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Oak"];

#[test]
fn a_lost_text_is_one_difference_though_it_also_disables_a_button() {
    let form = |first, last, enabled| {
        widget("EditText", "first", first, 0, r#"hint="First name""#)
            + &widget("EditText", "last", last, 50, "")
            + &widget("Button", "save", "Save", 100, enabled)
    };
    let case = Case::new(&form("Ada", "Okafor", ""), &form("", "", r#"enabled="false""#));
    let found = case.judge(|comparison| comparison.differences());
    assert_eq!(found.len(), 1);
    assert_eq!(found[0].summary, r#""First name" loses its text"#);
    let only_last = Case::new(&form("", "Okafor", ""), &form("", "", ""));
    assert_eq!(only_last.judge(|comparison| comparison.differences())[0].site, found[0].site);
}

#[test]
fn two_defects_on_one_screen_are_two_differences() {
    let field = |text| widget("EditText", "name", text, 0, "");
    let case = Case::new(
        &(field("Ada") + &label("tip", "Tip", 50)),
        &(field("") + &label("tip", "Tip", 50) + &label("tip", "Tip", 100)),
    );
    assert_eq!(case.symptoms(), [Symptom::LostValue, Symptom::DuplicatedWidget]);
}

#[test]
fn the_comparison_goes_both_ways() {
    let (title, more) = (label("title", "Inbox", 0), label("count", "Unread", 50));
    assert_eq!(Case::new(&(title.clone() + &more), &title).symptoms(), [Symptom::MissingWidget]);
    assert_eq!(Case::new(&title, &(title.clone() + &more)).symptoms(), [Symptom::ExtraWidget]);
    assert_eq!(Case::new(&title, &label("title", "Sent", 0)).symptoms(), [Symptom::ChangedValue]);
    let spinner = widget("ProgressBar", "", "", 50, "");
    assert_eq!(
        Case::new(&(title.clone() + &more), &(title + &spinner)).symptoms(),
        [Symptom::StuckLoading]
    );
}

#[test]
fn a_missing_button_is_a_control_and_a_missing_row_is_content() {
    let title = label("title", "Camera", 0);
    let lacks_a_control = |class| {
        let more = widget(class, "more", "Take picture", 50, r#"clickable="true""#);
        Case::new(&(title.clone() + &more), &title).judge(|it| it.lacks_only_controls())
    };
    assert!(lacks_a_control("Button") && !lacks_a_control("TextView"));
}

#[test]
fn order_and_a_slight_scroll_are_no_difference_but_a_lost_row_is() {
    assert_eq!(
        Case::new(&list(&["Ash", "Elm", "Oak"], 0), &list(&["Oak", "Ash", "Elm"], 0)).symptoms(),
        []
    );
    assert_eq!(Case::new(&list(&ROWS, 40), &list(&ROWS, 60)).symptoms(), []);
    assert_eq!(
        Case::new(&list(&ROWS[..3], 0), &list(&ROWS[..2], 0)).symptoms(),
        [Symptom::MissingWidget]
    );
    assert_ne!(Case::new(&list(&ROWS, 200), &list(&ROWS, 0)).symptoms(), []);
}

#[test]
fn resized_lists_that_show_other_rows_do_not_differ() {
    // The rows that the edge cuts happen to be equally high.
    let page = |rows: &[&str], height: i32, badge: &str| {
        let row = |(text, at): (&&str, i32)| {
            let (top, bottom) = ((130 + (at - 1) * height).max(100), 130 + at * height);
            let badge = if at == 1 { label("badge", badge, top) } else { String::new() };
            format!(
                r#"<node class="Row" bounds="[0,{top}][400,{bottom}]">{}{badge}</node>"#,
                label("row", text, top)
            )
        };
        let rows: String = rows.iter().zip(0..).map(row).collect();
        format!(
            r#"<node class="RecyclerView" scrollable="true" bounds="[0,100][400,300]">{rows}</node>"#
        )
    };
    let symptoms = |rows: &[&str]| {
        let mut case = Case::new(&page(&ROWS[..3], 60, "New"), &page(rows, 80, "Sold"));
        case.allowed.reflowed = true;
        case.symptoms()
    };
    assert_eq!(symptoms(&ROWS[4..7]), []);
    assert_eq!(symptoms(&ROWS[1..4]), []);
    assert_eq!(symptoms(&ROWS[..3]), [Symptom::ChangedValue]);
}

#[test]
fn what_one_keyboard_covers_is_not_missing() {
    let keyboard = r#"<node package="com.android.inputmethod.latin" bounds="[0,500][400,800]"/>"#;
    let (top, bottom) = (label("title", "New", 0), label("send", "Send", 700));
    let both = screen(&(top.clone() + &bottom), "");
    assert_eq!(Case::of(APP, &both, &screen(&top, keyboard)).symptoms(), []);
    assert_eq!(
        Case::of(APP, &both, &screen(&bottom, keyboard)).symptoms(),
        [Symptom::MissingWidget]
    );
}

#[test]
fn noise_is_masked_widget_by_widget_even_without_ids() {
    let page = |advert, order: &str, total| {
        label("", advert, 0) + &label("", &format!("Order {order}"), 50) + &label("", total, 100)
    };
    let control =
        Case::new(&page("Buy tea", "17", "5 items"), &page("Fly south", "204", "5 items"));
    let masks = Noise::between(&control.views[0], &control.views[1]);
    for (total, symptoms) in [("5 items", &[][..]), ("0 items", &[Symptom::ChangedValue])] {
        let mut case = Case::new(&page("Sale", "3", "5 items"), &page("Win", "99", total));
        for &mask in &masks {
            case.noise.add(mask);
        }
        assert_eq!(case.symptoms(), symptoms);
    }
}

#[test]
fn a_banner_that_comes_and_goes_is_masked_in_every_language() {
    let tab = |name| widget("View", "", name, 0, r#"selected="true""#);
    let control = Case::new(&tab("Home"), &(tab("Home") + &label("", "Offer", 50)));
    let mut case = Case::new(&tab("Home"), &(tab("Start") + &label("", "Angebot", 50)));
    case.allowed.language = Some("de".into());
    assert_eq!(case.symptoms(), [Symptom::ExtraWidget]);
    for mask in Noise::between(&control.views[0], &control.views[1]) {
        case.noise.add(mask);
    }
    assert_eq!(case.symptoms(), []);
}

#[test]
fn ignored_widgets_and_strings_are_not_compared() {
    let mut case = Case::new(&label("advert", "Buy tea", 0), &label("advert", "Fly south", 0));
    case.ignore.widgets = vec![WidgetPattern("id:ADVERT".into())];
    assert_eq!(case.symptoms(), []);
    case.ignore = Ignore { strings: vec!["buy *".into()], ..Ignore::default() };
    assert_eq!(case.symptoms(), []);
}

#[test]
fn only_what_is_new_on_the_mutant_asks_for_a_setting() {
    let title = label("title", "Network settings", 0);
    let ask = |mutant: &str| {
        Case::new(&(title.clone() + &label("feed", "News", 50)), &(title.clone() + mutant))
            .judge(|comparison| comparison.prompt(&[Topic::Network]))
    };
    assert_eq!(ask(""), None);
    let asked =
        ask(&(label("snack", "You are offline", 700) + &widget("Button", "", "Retry", 750, "")));
    assert!(asked.is_some_and(|ask| ask.retry.is_some() && ask.words == "You are offline"));
}

#[test]
fn under_another_language_labels_may_change_but_typed_text_may_not() {
    let form = |title, text, sort| {
        label("", title, 0)
            + &widget("EditText", "", text, 50, "")
            + &widget("Button", "", sort, 100, "")
    };
    let judge = |text, sort| {
        let mut case =
            Case::new(&form("Trips", "Lima", "Sort by price"), &form("行程", text, sort));
        case.allowed = ExpectedDifferences {
            language: Some("zh-CN".into()),
            reflowed: true,
            typed: ["Lima".into()].into(),
            ..ExpectedDifferences::default()
        };
        let worded = case.judge(|comparison| comparison.wording());
        [case.symptoms(), worded.iter().map(|difference| difference.site.symptom).collect()]
            .concat()
    };
    assert_eq!(judge("Lima", "按价格排序"), []);
    assert_eq!(judge("", "按价格排序"), [Symptom::LostValue]);
    assert_eq!(judge("Lima", "Sort by price"), [Symptom::Untranslated]);
}

#[test]
fn labels_overlap_only_if_they_do_not_on_the_reference() {
    let pair = |second| label("a", "Price", 0) + &label("b", "Total", second);
    let overlaps =
        |ours, theirs| Case::new(&pair(ours), &pair(theirs)).judge(|c| c.overlap()).is_some();
    assert!(overlaps(50, 20) && !overlaps(50, 50) && !overlaps(20, 20));
}

#[test]
fn a_target_is_found_after_it_moved_and_a_forbidden_one_is_refused() {
    let button = |text, top| widget("Button", "", text, top, r#"clickable="true""#);
    let case = Case::new(
        &(button("Pay", 0) + &button("Keep", 50)),
        &(button("Keep", 300) + &button("Pay", 400)),
    );
    let [before, after] = &case.views;
    let found = after.resolve(&before.describe(2)).unwrap();
    assert_eq!(after.node(found).text, "Keep");
    let never = [WidgetPattern("pay".into())];
    let named: Vec<_> = before.matching(&never[0]).collect();
    assert!(before.could_set_off(1, &named) && !before.could_set_off(2, &named));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_list_equals_itself_scrolled_by_less_than_half_a_page(first in 0..200i32, by in -99..100i32) {
        prop_assert_eq!(Case::new(&list(&ROWS, first), &list(&ROWS, (first + by).clamp(0, 200))).symptoms(), []);
    }

    #[test]
    fn screens_differ_from_one_side_if_they_do_from_the_other(
        ours in proptest::collection::vec(0..4usize, 0..5),
        theirs in proptest::collection::vec(0..4usize, 0..5),
    ) {
        let page = |rows: &[usize]| -> String { rows.iter().zip(0..).map(|(&row, at)| label("", ROWS[row], at * 50)).collect() };
        let sorted = |rows: &[usize]| { let mut rows = rows.to_vec(); rows.sort_unstable(); rows };
        let same = sorted(&ours) == sorted(&theirs);
        prop_assert_eq!(Case::new(&page(&ours), &page(&theirs)).symptoms().is_empty(), same);
        prop_assert_eq!(Case::new(&page(&theirs), &page(&ours)).symptoms().is_empty(), same);
    }
}

#[test]
fn a_button_that_larger_text_pushes_under_the_keyboard_is_not_missing() {
    let keyboard =
        r#"<node package="com.google.android.inputmethod.latin" bounds="[0,400][400,800]"/>"#;
    let field = widget("EditText", "name", "Ada", 0, r#"focused="true""#);
    let lacking_at = |top| {
        let whole = field.clone() + &widget("Button", "save", "Save", top, r#"clickable="true""#);
        let mut case = Case::of(APP, &screen(&whole, keyboard), &screen(&field, keyboard));
        case.allowed.reflowed = true;
        case.symptoms()
    };
    assert_eq!((lacking_at(300), lacking_at(100)), (vec![], vec![Symptom::MissingWidget]));
}

#[test]
fn a_row_that_is_half_under_a_system_bar_is_touched_beside_it() {
    let bar = r#"<node package="com.android.systemui" bounds="[0,760][400,800]"/>"#;
    let row = widget("Button", "row", "Oak", 745, r#"clickable="true""#);
    let case = Case::of(APP, &screen(&row, bar), &screen(&row, bar));
    let view = &case.views[0];
    let (_, y) = view.touch_point(view.find(&WidgetPattern("Oak".into())).unwrap()).unwrap();
    assert!((745..760).contains(&y), "{y}");
}
