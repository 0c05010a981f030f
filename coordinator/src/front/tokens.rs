//! The tokens file: who may call under which name, with which secrets, and on how many devices.

use std::collections::{BTreeMap, BTreeSet};

use subtle::ConstantTimeEq;
use tandem_shared::{blob::BlobId, campaign::variable_name};

use crate::scheduler::record::Name;

const SHORTEST_TOKEN: usize = 16;
const LONGEST_NAME: usize = 64;
/// Stands in a token's place for the client certificate that has the line's name.
const CERTIFICATE: &str = "certificate";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Viewer,
    Submitter,
    Operator,
    Agent,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Viewer, Self::Submitter, Self::Operator, Self::Agent];

    pub fn name(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Submitter => "submitter",
            Self::Operator => "operator",
            Self::Agent => "agent",
        }
    }
}

/// Who makes a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// Empty on a farm that has neither tokens nor client certificates.
    pub name: Name,
    pub roles: BTreeSet<Role>,
}

impl Caller {
    /// A caller on a farm with no tokens file. Only a file can make a certificate an operator's.
    pub fn unlisted(certificate: Option<Name>) -> Self {
        let roles =
            Role::ALL.into_iter().filter(|role| certificate.is_none() || *role != Role::Operator);
        Self { roles: roles.collect(), name: certificate.unwrap_or_default() }
    }

    pub fn is_operator(&self) -> bool {
        self.roles.contains(&Role::Operator)
    }

    /// Whether it may cancel or delete a campaign of this owner's.
    pub fn may_change(&self, owner: &str) -> bool {
        let is_own = owner.is_empty() || *self.name == *owner;
        self.is_operator() || (is_own && self.roles.contains(&Role::Submitter))
    }
}

/// What is wrong with a tokens file. It never quotes the file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokensError {
    #[error(
        "line {0} of the tokens is not `ROLE NAME TOKEN`, `secret NAME SECRET...` or `quota NAME DEVICES`; \
         a role is agent, viewer, submitter or operator"
    )]
    Line(usize),
    #[error(
        "the token on line {0} must be at least {SHORTEST_TOKEN} printable ASCII characters; make one with `openssl rand -hex 24`"
    )]
    Weak(usize),
    #[error(
        "the name on line {0} of the tokens must be up to {LONGEST_NAME} ASCII letters, digits and `._-@%`"
    )]
    Name(usize),
    #[error(
        "the token on line {0} has another name on an earlier line; give each name its own token"
    )]
    TwoNames(usize),
    #[error("line {0} of the tokens lacks a name or a token; write it as `ROLE NAME TOKEN`")]
    Short(usize),
    #[error("there are no tokens; give a line such as `submitter NAME TOKEN` for each")]
    Empty,
}

/// A tokens file that has been read.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// By the token's hash.
    tokens: BTreeMap<BlobId, Caller>,
    certificates: BTreeMap<Name, Caller>,
    /// Names of secrets as variables spell them. One that ends in `*` is a prefix.
    grants: BTreeMap<Name, BTreeSet<String>>,
    pub quotas: BTreeMap<Name, u64>,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-@".contains(&byte)
}

/// The name of a certificate with this common name. Other characters are written as in a URL.
pub fn name_of_certificate(common_name: &str) -> Name {
    let spell = |byte| {
        if is_name_byte(byte) { char::from(byte).to_string() } else { format!("%{byte:02x}") }
    };
    common_name.bytes().map(spell).collect::<String>().to_lowercase().into()
}

fn name(word: &str, line: usize) -> Result<Name, TokensError> {
    let is_name =
        word.len() <= LONGEST_NAME && word.bytes().all(|byte| is_name_byte(byte) || byte == b'%');
    is_name.then(|| word.to_lowercase().into()).ok_or(TokensError::Name(line))
}

fn grant(secret: &str) -> String {
    match secret.strip_suffix('*') {
        Some(prefix) => variable_name(prefix) + "*",
        None => variable_name(secret),
    }
}

impl Tokens {
    pub fn parse(text: &str) -> Result<Self, TokensError> {
        let (mut this, mut nameless) = (Self::default(), Vec::new());
        let lines = text.lines().flat_map(|line| line.split('\r'));
        for (line, number) in lines.zip(1..) {
            let words: Vec<_> =
                line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
            let Some((keyword, rest)) = words.split_first() else { continue };
            let keyword = keyword.to_lowercase();
            let role = Role::ALL.into_iter().find(|role| role.name() == keyword);
            match (role, keyword.as_str(), rest) {
                (Some(Role::Operator), _, [_]) => return Err(TokensError::Short(number)),
                (Some(role), _, [token]) => {
                    this.admit(role, None, token, number)?;
                    nameless.push((token.to_lowercase(), number));
                }
                (Some(role), _, [who, token]) => {
                    this.admit(role, Some(name(who, number)?), token, number)?
                }
                (None, "secret", [who, secrets @ ..]) if !secrets.is_empty() => {
                    let granted = this.grants.entry(name(who, number)?).or_default();
                    granted.extend(secrets.iter().map(|it| grant(it)));
                }
                (None, "quota", [who, devices]) => {
                    let devices = devices.parse().map_err(|_| TokensError::Line(number))?;
                    this.quotas.insert(name(who, number)?, devices);
                }
                _ => return Err(TokensError::Line(number)),
            }
        }
        // A long name whose token is missing must not pass for a token.
        let named = this.callers().map(|caller| &caller.name).chain(this.with_rights());
        let names: BTreeSet<&str> = named.map(|name| &**name).collect();
        match nameless.iter().find(|(token, _)| names.contains(token.as_str())) {
            Some((_, number)) => Err(TokensError::Short(*number)),
            None if this.callers().next().is_none() => Err(TokensError::Empty),
            None => Ok(this),
        }
    }

    fn with_rights(&self) -> impl Iterator<Item = &Name> {
        self.grants.keys().chain(self.quotas.keys())
    }

    /// The names that have a secret or a quota, and no role. That is no error, since a file which
    /// only takes a token away must be obeyed.
    pub fn strangers(&self) -> BTreeSet<&Name> {
        let is_stranger = |name: &&Name| self.callers().all(|caller| caller.name != **name);
        self.with_rights().filter(is_stranger).collect()
    }

    fn admit(
        &mut self,
        role: Role,
        name: Option<Name>,
        token: &str,
        line: usize,
    ) -> Result<(), TokensError> {
        let new = |name| Caller { name, roles: BTreeSet::new() };
        let caller = match name {
            Some(name) if token.eq_ignore_ascii_case(CERTIFICATE) => {
                self.certificates.entry(name.clone()).or_insert(new(name))
            }
            _ if token.len() < SHORTEST_TOKEN || !token.bytes().all(|it| it.is_ascii_graphic()) => {
                return Err(TokensError::Weak(line));
            }
            name => {
                let hash = BlobId::of(token.as_bytes());
                let name = name.unwrap_or_else(|| format!("token-{:.8}", hash.to_string()).into());
                let caller = self.tokens.entry(hash).or_insert(new(name.clone()));
                (caller.name == name).then_some(caller).ok_or(TokensError::TwoNames(line))?
            }
        };
        caller.roles.insert(role);
        Ok(())
    }

    fn callers(&self) -> impl Iterator<Item = &Caller> {
        self.tokens.values().chain(self.certificates.values())
    }

    pub fn with_token(&self, token: &[u8]) -> Option<&Caller> {
        let hash = BlobId::of(token);
        self.tokens.iter().find(|(known, _)| known.0.ct_eq(&hash.0).into()).map(|(_, it)| it)
    }

    pub fn with_certificate(&self, name: &str) -> Option<&Caller> {
        self.certificates.get(name)
    }

    /// A farm's only submitter has nobody to leak to, so it needs no grants until the file has any.
    pub fn grants(&self, name: &str, secret: &str) -> bool {
        if self.grants.is_empty() {
            let submitters = self.callers().filter(|it| it.roles.contains(&Role::Submitter));
            return submitters.map(|it| &*it.name).collect::<BTreeSet<_>>()
                == BTreeSet::from([name]);
        }
        let secret = variable_name(secret);
        self.grants.get(name).into_iter().flatten().any(|grant| match grant.strip_suffix('*') {
            Some(prefix) => secret.starts_with(prefix),
            None => *grant == secret,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const CLEAN: &str = "agent aaaaaaaaaaaaaaaa\nsubmitter shop ssssssssssssssss\n\
        operator kim certificate\nsecret shop PIN SHOP_*\nquota shop 4\n";

    #[test]
    fn a_tokens_file_reads_alike_however_it_was_saved() {
        let saved = "# farm\r\n\r\n  Agent\taaaaaaaaaaaaaaaa # hosts\r\nSUBMITTER Shop ssssssssssssssss \r\n\
            Operator KIM Certificate\r\nSecret shop pin\r\nsecret SHOP shop_*\r\nQuota shop 4";
        assert_eq!(Tokens::parse(saved), Tokens::parse(CLEAN));
        assert_eq!(Tokens::parse(&CLEAN.replace('\n', "\r")), Tokens::parse(CLEAN));
        let tokens = Tokens::parse(saved).unwrap();
        assert_eq!(&*tokens.with_token(b"ssssssssssssssss").unwrap().name, "shop");
        assert!(tokens.with_certificate("kim").unwrap().is_operator());
        assert_eq!(tokens.with_token(b"certificate"), None);
    }

    #[test]
    fn tokens_without_names_are_told_apart() {
        let file = "submitter aaaaaaaaaaaaaaaa\nagent aaaaaaaaaaaaaaaa\nsubmitter bbbbbbbbbbbbbbbb";
        let tokens = Tokens::parse(file).unwrap();
        let [a, b] = [b'a', b'b'].map(|byte| tokens.with_token(&[byte; 16]).unwrap());
        assert_eq!(a.roles, [Role::Submitter, Role::Agent].into());
        assert!(a.may_change(&a.name) && a.may_change("") && !a.may_change(&b.name));
        assert!(!tokens.grants(&a.name, "PIN"));
    }

    #[test]
    fn a_secret_needs_a_grant_unless_there_is_one_submitter_and_no_grant() {
        let tokens = Tokens::parse(CLEAN).unwrap();
        for (name, secret, is_granted) in [
            ("shop", "pin", true),
            ("shop", "SHOP_PASSWORD", true),
            ("shop", "PIN_EMULATOR_5554", false),
            ("shop", "BANK_PASSWORD", false),
            ("kim", "PIN", false),
        ] {
            assert_eq!(tokens.grants(name, secret), is_granted, "{name} {secret}");
        }
        let alone =
            Tokens::parse("submitter shop ssssssssssssssss\noperator kim certificate").unwrap();
        assert!(alone.grants("shop", "ANY") && !alone.grants("kim", "ANY"));
    }

    #[test]
    fn a_token_is_taken_away_though_its_name_has_other_lines() {
        let tokens = Tokens::parse(&CLEAN.replace("submitter shop", "# ")).unwrap();
        assert_eq!(tokens.with_token(b"ssssssssssssssss"), None);
        assert_eq!(tokens.strangers(), [&Name::from("shop")].into());
    }

    #[test]
    fn a_wrong_tokens_file_is_refused_by_line() {
        for (text, error) in [
            ("# none\n", TokensError::Empty),
            ("\nssssssssssssssss", TokensError::Line(2)),
            ("admin ssssssssssssssss", TokensError::Line(1)),
            ("agent one two words-words-words", TokensError::Line(1)),
            ("agent short", TokensError::Weak(1)),
            ("agent certificate", TokensError::Weak(1)),
            ("agent a/b ssssssssssssssss", TokensError::Name(1)),
            ("agent a ssssssssssssssss\nviewer b ssssssssssssssss", TokensError::TwoNames(2)),
            ("operator release-engineering", TokensError::Short(1)),
            ("submitter Release-Engineering\nquota release-engineering 2", TokensError::Short(1)),
            ("agent a ssssssssssssssss\nquota a many", TokensError::Line(2)),
        ] {
            assert_eq!(Tokens::parse(text), Err(error));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_short_common_name_can_be_listed(common_name in "\\PC{1,5}") {
            let name = name_of_certificate(&common_name);
            let tokens = Tokens::parse(&format!("viewer {name} certificate")).unwrap();
            prop_assert!(tokens.with_certificate(&name).is_some());
        }
    }
}
