use tandem_shared::{
    ids::{ActionId, ScreenId, StateId},
    kinds::explore::map::{MapScreen, State, Way},
};

use super::*;

/// A shard that saw `screens`, each its own state, at their times, and took `ways`.
fn shard(screens: &[(u64, u64)], ways: &[(u64, Option<u64>, &str)]) -> ShardResult {
    let mut map =
        AppMap { package: "a.b".into(), starts: [StateId(1)].into(), ..AppMap::default() };
    for &(id, _) in screens {
        let (activity, title) = (format!("A{}", id / 2), format!("<i>{id}"));
        map.screens.insert(ScreenId(id), MapScreen { activity, title, screenshot: None });
        map.states.insert(StateId(id), State { screen: ScreenId(id), ..State::default() });
    }
    map.ways.extend(ways.iter().map(|&(from, to, text)| Way {
        from: StateId(from),
        key: ActionId(to.unwrap_or(0)),
        to: to.map(StateId),
        found: true,
        text: text.into(),
    }));
    let explore = ExploreResult {
        map,
        first_seen: screens.iter().map(|&(id, at)| (ScreenId(id), at)).collect(),
        began: 100,
        ended: 900,
        declared: ["A0", "A1", "A7"].map(String::from).into(),
        ..ExploreResult::default()
    };
    ShardResult { package: "a.b".into(), explore: Some(explore), ..ShardResult::default() }
}

fn fold<'a>(shards: impl Iterator<Item = &'a ShardResult>) -> ExploreReport {
    let (mut report, campaign) = (ExploreReport::default(), Campaign::default());
    shards.for_each(|shard| report.add(&campaign, shard));
    report.finish(&campaign);
    report
}

#[test]
fn shards_make_one_map_and_one_curve_in_any_order() {
    let shards = [
        shard(&[(1, 150), (2, 400)], &[(1, Some(2), "Tap two"), (2, Some(1), "Press Back")]),
        shard(&[(2, 200), (3, 500)], &[(2, Some(3), "Tap three"), (3, None, "Tap boom")]),
    ];
    let report = fold(shards.iter());
    assert_eq!(report, fold(shards.iter().rev()));
    let app = &report.apps["a.b"];
    let curve: Vec<_> =
        app.growth.iter().map(|at| (at.millis, at.screens, at.activities)).collect();
    assert_eq!(curve, [(0, 0, 0), (50, 1, 1), (100, 2, 2), (400, 3, 2), (800, 3, 2)]);
    let parents: Vec<_> = app.screens.iter().map(|place| place.parent).collect();
    assert_eq!(parents, [None, Some(0), Some(1)]);
    assert_eq!(app.screens[1].links, [Link { action: "Tap three".into(), to: 2 }]);
    assert_eq!(app.screens[2].crashes, ["Tap boom".to_owned()].into());
    assert_eq!(app.unreached, Some(["A7".to_owned()].into()));

    let links = Links { evidence: &|_| None, remote_campaign: None };
    let page = page::sections(&report, &links).into_string();
    assert!(page.contains("&lt;i&gt;3") && !page.contains("<i>"));
}
