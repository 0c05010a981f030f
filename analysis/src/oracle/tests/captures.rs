use std::{fs, path::PathBuf};

use super::*;

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/android/hierarchy")
}

fn read(name: &str) -> Screen {
    Screen::parse(fs::read_to_string(folder().join(name)).unwrap()).unwrap()
}

fn all() -> Vec<(String, Screen)> {
    let names = fs::read_dir(folder())
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let all: Vec<_> = names
        .filter(|name| name.ends_with(".xml"))
        .map(|name| (name.clone(), read(&name)))
        .collect();
    assert!(all.len() > 30);
    all
}

/// The package of the last window, which is the only one in all but the UI server's dumps.
fn app(screen: &Screen) -> &str {
    &screen.nodes[screen.roots().last().unwrap()].package
}

/// `screen` written again with the given windows, and with `edit` applied to each opening tag.
/// A node for which it gives nothing is left out with all that is inside it.
fn rewrite(
    screen: &Screen,
    roots: &[usize],
    edit: &dyn Fn(usize, &str) -> Option<String>,
) -> String {
    fn write(screen: &Screen, node: usize, edit: &dyn Fn(usize, &str) -> Option<String>) -> String {
        let Some(tag) = edit(node, &screen.xml[screen.nodes[node].tag.clone()]) else {
            return String::new();
        };
        let inside: String =
            screen.children(node).map(|child| write(screen, child, edit)).collect();
        if tag.ends_with("/>") { tag } else { format!("{tag}{inside}</node>") }
    }
    let windows: String = roots.iter().map(|&root| write(screen, root, edit)).collect();
    format!(r#"<hierarchy rotation="{}">{windows}</hierarchy>"#, screen.rotation)
}

/// The id and both texts of each widget that changed, given that none came or went.
fn changes(first: &str, second: &str) -> Vec<[String; 3]> {
    let (first, second) = (read(first), read(second));
    let case = Case::of(app(&first), &first.xml, &second.xml);
    let delta = case.judge(|comparison| comparison.delta());
    assert_eq!((delta.missing, delta.extra), (vec![], vec![]));
    let texts = |&(ours, theirs): &(usize, usize)| {
        let (ours, theirs) = (&first.nodes[ours], &second.nodes[theirs]);
        [ours.short_id(), &ours.text, &theirs.text].map(str::to_owned)
    };
    delta.changed.iter().map(texts).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_each_capture_equals_itself_with_its_windows_reordered() {
    let popup = |package: &str| {
        format!(
            r#"<node class="android.widget.TextView" package="{package}" text="Copied" bounds="[0,0][9,9]"/>"#
        )
    };
    for (name, screen) in all() {
        let mut roots: Vec<_> = screen.roots().collect();
        let keep = |_: usize, tag: &str| Some(tag.to_owned());
        // Most captures have one window, so each gets a second of the app's own.
        let last = rewrite(&screen, &roots, &keep)
            .replace("</hierarchy>", &(popup(app(&screen)) + "</hierarchy>"));
        roots.reverse();
        let first =
            rewrite(&screen, &roots, &keep).replacen("<node", &(popup(app(&screen)) + "<node"), 1);
        let case = Case::of(app(&screen), &last, &first);
        assert_eq!(case.symptoms(), [], "{name}");
        assert_eq!(case.views[0].content_id().0, case.views[1].content_id().0, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_only_edited_values_differ() {
    assert!(changes("views_cjk_timepicker_1.xml", "views_cjk_timepicker_2_shifted.xml").is_empty());
    assert_eq!(
        changes("views_cjk_timepicker_1.xml", "views_cjk_timepicker_3_edited.xml"),
        [["input_minute", "00", "12"]]
    );
    assert_eq!(
        changes("views_cjk_form_1_empty.xml", "views_cjk_form_2_filled.xml"),
        [["etName", "任务名称", "smoke"], ["tvTarget", "未选择应用", "设置"]]
    );
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_deleting_or_changing_any_labelled_node_is_detected() {
    let mut tried = 0;
    for (name, screen) in all() {
        let roots: Vec<_> = screen.roots().collect();
        let window = *roots.last().unwrap();
        for victim in
            (window..screen.nodes.len()).filter(|&node| !screen.nodes[node].label().is_empty())
        {
            let node = &screen.nodes[victim];
            let mut edits = vec![None];
            let tag = &screen.xml[node.tag.clone()];
            for (attribute, value) in
                [(" text=", &node.text), (" content-desc=", &node.description)]
            {
                let start = tag.find(attribute).unwrap() + attribute.len() + 1;
                edits.extend(
                    (!value.is_empty())
                        .then(|| Some(format!("{}other {}", &tag[..start], &tag[start..]))),
                );
            }
            for edited in edits {
                let edit = |at: usize, tag: &str| {
                    if at == victim { edited.clone() } else { Some(tag.to_owned()) }
                };
                let mutant = rewrite(&screen, &roots, &edit);
                for (ours, theirs) in [(&*screen.xml, &*mutant), (&*mutant, &*screen.xml)] {
                    let symptoms = Case::of(app(&screen), ours, theirs).symptoms();
                    assert_ne!(symptoms, [], "{name}: {} as {edited:?}", node.label());
                }
                tried += 1;
            }
        }
    }
    assert!(tried > 1000, "{tried}");
}
