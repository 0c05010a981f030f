//! The parts of a URI, as `android.net.Uri` finds them. It validates nothing.

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Uri<'a> {
    pub scheme: Option<&'a str>,
    pub host: Option<String>,
    pub port: Option<u32>,
    /// None for an opaque URI, such as `mailto:ada@example.org`.
    pub path: Option<String>,
    query: Option<&'a str>,
}

impl<'a> Uri<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (scheme, rest) = text.split_once(':').map_or((None, text), |(a, b)| (Some(a), b));
        if scheme.is_some() && !rest.starts_with('/') {
            return Self { scheme, ..Self::default() };
        }
        let rest = rest.split('#').next().unwrap_or_default();
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(a, b)| (a, Some(b)));
        let Some(rest) = rest.strip_prefix("//") else {
            return Self { scheme, path: Some(decode(rest)), query, ..Self::default() };
        };
        let (authority, path) = rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len()));
        let server = authority.rsplit('@').next().unwrap_or_default();
        let (host, port) = (server.rsplit_once(':'))
            .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
            .map_or((server, None), |(host, port)| (host, port.parse().ok()));
        Self { scheme, host: Some(decode(host)), port, path: Some(decode(path)), query }
    }

    /// The first value of a query parameter.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs =
            self.query?.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        pairs
            .find(|(key, _)| decode(key) == name)
            .map(|(_, value)| decode(&value.replace('+', " ")))
    }
}

fn decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2).unwrap_or((piece, ""));
        bytes.extend(
            hex::decode(digits).unwrap_or("\u{fffd}".into()).into_iter().chain(rest.bytes()),
        );
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_found_as_android_finds_them() {
        let full = Uri::parse("https://ada@example.org:8080/a%20b?q=x+y&flag&q=2#top");
        assert_eq!((full.scheme, full.port), (Some("https"), Some(8080)));
        assert_eq!(
            (full.host.as_deref(), full.path.as_deref()),
            (Some("example.org"), Some("/a b"))
        );
        let parameters = ["q", "flag", "top"].map(|name| full.parameter(name));
        assert_eq!(parameters, [Some("x y".into()), Some(String::new()), None]);
        assert_eq!(Uri::parse("mailto:a?b=c"), Uri { scheme: Some("mailto"), ..Uri::default() });
        assert_eq!(Uri::parse(""), Uri { path: Some(String::new()), ..Uri::default() });
        assert_eq!(Uri::parse("file:///a").host.as_deref(), Some(""));
    }
}
