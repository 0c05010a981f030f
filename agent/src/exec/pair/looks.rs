//! Runs the oracles of wording, layout and pictures on two screens that otherwise agree.

use tandem_analysis::{
    oracle::{Difference, Picture},
    screen::NoScreenshot,
};
use tandem_shared::strategy::{Appearance, Timing};

use crate::exec::session::Watcher;

/// What is wrong with the looks of the mutant's screen.
pub async fn visual_differences(watcher: &mut Watcher<'_>) -> Vec<Difference> {
    // What is still loading may be drawn between a dump and its screenshot.
    let is_loading = watcher.is_loading();
    let Watcher { seen, conditions, knowledge, .. } = watcher;
    let Some(pair) = seen.pair().filter(|pair| pair.reference.view.in_app()) else {
        return Vec::new();
    };
    let recoloured = conditions.holds(Appearance::Recoloured);
    let reflowed =
        conditions.holds(Appearance::Resized) || conditions.holds(Appearance::Translated);
    // A picture that needs the network may rightly be missing without it.
    let is_deprived =
        conditions.in_force().iter().any(|held| held.timing() == Timing::Lazy || held.declines())
            && !recoloured
            && !reflowed;

    let key = conditions.picture_key(&pair.reference.view);
    let mut pictures = None;
    match pair
        .reference
        .screenshot
        .clone()
        .zip(pair.mutant.screenshot.clone())
        .filter(|_| !is_loading)
    {
        Some((ours, theirs)) if ours == theirs || is_deprived => knowledge.note_picture(key, None),
        Some((ours, theirs)) => {
            let decode = move || Picture::decode(&ours).ok().zip(Picture::decode(&theirs).ok());
            pictures = tokio::task::spawn_blocking(decode).await.unwrap_or_default();
            knowledge.note_picture(key, pictures.is_none().then_some(NoScreenshot::Lost));
        }
        None => seen
            .all()
            .filter_map(|it| it.no_screenshot)
            .for_each(|why| knowledge.note_picture(key.clone(), Some(why))),
    }

    let comparison = knowledge.compare(pair);
    if comparison.is_translated() {
        conditions.note_translated();
    }
    let mut differences = comparison.wording();
    differences.extend(comparison.arrangement());
    let overlap = reflowed.then(|| comparison.overlap()).flatten();
    if let Some((ours, theirs)) = &pictures {
        // Labels that lie on each other would also count as cut off.
        differences.extend(comparison.pictures(
            [ours, theirs],
            recoloured,
            reflowed && overlap.is_none(),
        ));
    }
    differences.extend(overlap);
    differences
}
