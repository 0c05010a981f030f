//! What a strategy stands for when the campaign gives it no argument.

use tandem_shared::device::DeviceInfo;

const CHINESE: &str = "zh-CN";
/// It has long words and a decimal comma, which matter even to an app that is not translated.
const GERMAN: &str = "de";
const RIGHT_TO_LEFT: [&str; 5] = ["ar", "fa", "he", "iw", "ur"];

/// The languages to try, the most telling first. `own` are the app's, if they are known.
pub fn languages(own: Option<&[String]>) -> Vec<String> {
    let Some(own) = own else {
        return [CHINESE, GERMAN, RIGHT_TO_LEFT[0]].map(str::to_owned).into();
    };
    let language = |tag: &str| tag.split('-').next().unwrap_or_default().to_owned();
    let mut all: Vec<String> = own.iter().filter(|tag| language(tag) != "en").cloned().collect();
    let mut take = |is_wanted: &dyn Fn(&str) -> bool| {
        all.iter().position(|tag| is_wanted(tag)).map(|position| all.remove(position))
    };
    let chinese =
        take(&|tag| ["zh", CHINESE, "zh-Hans"].contains(&tag)).map(|_| CHINESE.to_owned());
    let german = take(&|tag| language(tag) == GERMAN);
    let mirrored = take(&|tag| RIGHT_TO_LEFT.contains(&&*language(tag)));
    // At least one of the first three is the app's own, so that its translations are judged.
    let first = chinese.or_else(|| take(&|_| german.is_none()));
    let always = [(german, GERMAN), (mirrored, RIGHT_TO_LEFT[0])];
    let always = always.map(|(own, usual)| own.unwrap_or_else(|| usual.to_owned()));
    first.into_iter().chain(always).chain(all).collect()
}

/// `usual`, in percent, or the largest display size that the device's Settings would offer.
/// Android keeps the display at least 320 dp wide, so apps need not fit a narrower one.
pub fn display_size(usual: u16, device: &DeviceInfo) -> u16 {
    /// The smallest step that Android's Settings offers.
    const LEAST: u32 = 109;
    let largest = device.width.min(device.height) * 160 * 100 / (320 * device.density.max(1));
    // Simulated apps are no Android apps, and make no use of that promise.
    if device.simulated { usual } else { largest.clamp(LEAST, u32::from(usual).max(LEAST)) as u16 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_own_language_is_tried_and_so_are_a_decimal_comma_and_right_to_left() {
        let tried = |own: &str| {
            let own: Vec<_> = own.split_whitespace().map(str::to_owned).collect();
            languages(Some(&own)).join(" ")
        };
        assert_eq!(tried(""), "de ar");
        assert_eq!(tried("fr en-GB el"), "fr de ar el");
        assert_eq!(tried("el fa de-DE zh"), "zh-CN de-DE fa el");
    }
}
