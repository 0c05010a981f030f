//! Keeps tokens and certificates as their files have them.

use std::{sync::Arc, time::Duration};

use prometheus_client::metrics::gauge::Gauge;
use tandem_shared::telemetry::AUDIT;
use tokio::{sync::watch, task::JoinSet};

use crate::{Error, config::Unreadable};

const POLL: Duration = Duration::from_millis(500);

/// The latest form of something that is reloaded.
pub type Current<T> = watch::Receiver<Arc<T>>;

/// Loads something now, and again in `tasks` whenever its files change. While they are wrong, the
/// last good form stays in use and `failing` is one higher.
pub fn follow<Text, T>(
    what: &'static str,
    (read, parse): (
        impl Fn() -> Result<Text, Unreadable> + Send + 'static,
        impl Fn(&Text) -> Result<T, String> + Send + 'static,
    ),
    failing: Gauge,
    tasks: &mut JoinSet<()>,
) -> Result<Current<T>, Error>
where
    Text: Clone + PartialEq + Send + Sync + 'static,
    T: Send + Sync + 'static,
{
    let read = move || read().map_err(|error| error.to_string());
    let load = move |text: &Result<Text, String>| {
        parse(text.as_ref().map_err(String::clone)?).map(Arc::new)
    };
    let mut handled = read();
    let (sender, current) = watch::channel(load(&handled).map_err(Error::Config)?);
    tasks.spawn(async move {
        let (mut previous, mut was_failing) = (handled.clone(), false);
        loop {
            tokio::time::sleep(POLL).await;
            let text = read();
            // A file that is still being written differs from one look to the next.
            if std::mem::replace(&mut previous, text.clone()) != text || text == handled {
                continue;
            }
            let loaded = load(&text).map(|new| drop(sender.send_replace(new)));
            match &loaded {
                Ok(()) => tracing::info!(target: AUDIT, action = "reload", subject = what, "audit"),
                Err(problem) => tracing::error!(problem, "the earlier {what} stay in use"),
            }
            failing.inc_by(i64::from(loaded.is_err()) - i64::from(was_failing));
            (handled, was_failing) = (text, loaded.is_err());
        }
    });
    Ok(current)
}
