//! Certificates for tests, and clients that show them.

use std::{fs, process::Command};

use anyhow::Result;
use tandem_tests::{PATIENCE, Process};
use tempfile::TempDir;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};

/// A folder with two authorities, `ours` and `theirs`, and a certificate for loopback from each.
pub struct Pki(pub TempDir);

impl Pki {
    pub fn make() -> Result<Self> {
        let pki = Self(tempfile::tempdir()?);
        for name in ["ours", "theirs"] {
            pki.certify(&format!("{name}-ca"), "")?;
            pki.issue(name, name)?;
        }
        Ok(pki)
    }

    /// Writes `NAME.pem` and `NAME.key`.
    pub fn issue(&self, name: &str, authority: &str) -> Result<()> {
        self.certify(name, &format!(
            "-CA {authority}-ca.pem -CAkey {authority}-ca.key -addext basicConstraints=critical,CA:FALSE \
             -addext subjectAltName=IP:127.0.0.1"
        ))
    }

    fn certify(&self, name: &str, more: &str) -> Result<()> {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -keyout {name}.key -out {name}.pem {more}"
        );
        let mut command = Command::new("openssl");
        Process::run(command.current_dir(&self.0).args(args.split_whitespace()))?.expect_code(0)?;
        Ok(())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub fn channel(&self, port: u16, trusted: &str, shown: Option<&str>) -> Result<Channel> {
        let read = |name: &str, ending: &str| fs::read(self.path(&format!("{name}{ending}")));
        let mut tls =
            ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(trusted, "-ca.pem")?));
        if let Some(name) = shown {
            tls = tls.identity(Identity::from_pem(read(name, ".pem")?, read(name, ".key")?));
        }
        let endpoint = Channel::from_shared(format!("https://127.0.0.1:{port}"))?;
        Ok(endpoint.timeout(PATIENCE).tls_config(tls)?.connect_lazy())
    }

    /// The environment of coordinators on `etcd` that need a certificate of `ours`, and read `tokens`.
    pub fn environment(&self, etcd: &str) -> Vec<(String, String)> {
        let settings = [
            ("TOKENS_FILE", self.path("tokens")),
            ("TLS_CERT", self.path("ours.pem")),
            ("TLS_KEY", self.path("ours.key")),
            ("TLS_CLIENT_CA", self.path("ours-ca.pem")),
            ("ETCD", etcd.to_owned()),
            ("ARTIFACTS", format!("file://{}", self.path("artifacts"))),
            ("LEADER_LEASE", "1h".into()),
            ("LOG", "debug".into()),
        ];
        settings.map(|(name, value)| (format!("TANDEM_{name}"), value)).into()
    }

    /// The status of a request such as `GET /hosts`, over HTTP/1.1.
    pub fn http(&self, port: u16, request: &str, token: &str) -> Result<String> {
        let (method, path) = request.split_once(' ').unwrap_or_default();
        let mut curl = Command::new("curl");
        curl.env_clear().current_dir(&self.0).args(["--user", &format!(":{token}"), "-X", method]);
        let fixed = "--http1.1 --cacert ours-ca.pem --cert ours.pem --key ours.key -so body -w %{http_code}";
        curl.args(fixed.split(' ')).arg(format!("https://127.0.0.1:{port}{path}"));
        Ok(Process::run(&mut curl)?.expect_code(0)?.stdout)
    }
}
