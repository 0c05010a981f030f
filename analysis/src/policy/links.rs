//! The deep links that an app's manifest offers.

use tandem_apk::{Activity, IntentFilter, Literal};
use tandem_shared::campaign::is_link;

/// Each costs an episode.
const MAX_LINKS: usize = 20;

/// A link for each filter that lets a web page or another app open a screen.
pub fn of_manifest(activities: &[Activity]) -> Vec<String> {
    let is_open = |it: &&Activity| {
        it.is_exported() && it.permission.is_none() && it.enabled != Some(Literal::Flag(false))
    };
    let mut all: Vec<String> = Vec::new();
    for link in activities.iter().filter(is_open).flat_map(|it| &it.filters).flat_map(of_filter) {
        if all.len() < MAX_LINKS && is_link(&link) && !all.contains(&link) {
            all.push(link);
        }
    }
    all
}

fn of_filter(filter: &IntentFilter) -> Vec<String> {
    let values = |key: &'static str| {
        filter.data.iter().filter_map(move |data| match data.get(key)? {
            Literal::Text(text) => Some(text.as_str()),
            _ => None,
        })
    };
    let has = |names: &[String], name| names.iter().any(|it| it == name);
    // A filter for files needs a file that is there.
    let scheme = values("scheme").find(|it| !["file", "content"].contains(it));
    let is_link = has(&filter.actions, "android.intent.action.VIEW")
        && has(&filter.categories, "android.intent.category.DEFAULT")
        && values("mimeType").next().is_none();
    let Some(scheme) = scheme.filter(|_| is_link) else { return Vec::new() };
    let host = values("host").next().map(|host| host.replace('*', "www"));
    if host.is_none() && scheme.starts_with("http") {
        return Vec::new();
    }
    let port = values("port").next().map(|port| format!(":{port}")).unwrap_or_default();
    let patterns = values("pathPattern").map(|it| it.replace(".*", "1").replace('\\', ""));
    let mut paths: Vec<_> =
        values("path").chain(values("pathPrefix")).map(str::to_owned).chain(patterns).collect();
    paths.extend(paths.is_empty().then(String::new));
    let link = |path: &String| {
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        format!("{scheme}://{}{port}{slash}{path}", host.as_deref().unwrap_or_default())
    };
    paths.iter().map(link).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_gives_links_that_it_matches_and_none_for_files_or_the_whole_web() {
        for (data, links) in [
            ("scheme=shop host=cart", "shop://cart"),
            (
                "scheme=https host=*.shop.org pathPrefix=/p pathPattern=/u/.*/edit",
                "https://www.shop.org/p https://www.shop.org/u/1/edit",
            ),
            ("scheme=https", ""),
            ("scheme=content host=*", ""),
            ("scheme=shop mimeType=text/plain", ""),
        ] {
            let pairs = data.split(' ').filter_map(|pair| pair.split_once('='));
            let filter = IntentFilter {
                actions: vec!["android.intent.action.VIEW".into()],
                categories: vec!["android.intent.category.DEFAULT".into()],
                data: pairs
                    .map(|(key, value)| [(key.into(), Literal::Text(value.into()))].into())
                    .collect(),
                priority: None,
            };
            assert_eq!(of_filter(&filter).join(" "), links);
        }
    }
}
