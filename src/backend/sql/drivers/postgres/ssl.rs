//! Translates libpq's `ssl*` parameters into a TLS configuration.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::conninfo::find_home_file;
use super::verifier::{CertificateVerifier, TrustSettings};
use crate::backend::sql::drivers::driver::{DriverError, DriverResult};
use crate::backend::sql::drivers::parameters::ConnectionParameters;
use crate::backend::sql::drivers::tls::{SYSTEM_ROOTS, create_crypto_provider, load_certificates};

const MODE_NAMES: [&str; 6] = [
    "disable",
    "allow",
    "prefer",
    "require",
    "verify-ca",
    "verify-full",
];
const VERSION_NAMES: [&str; 4] = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];

pub struct SslSettings {
    /// The mode of each connection attempt on one host.
    pub attempt_modes: &'static [SslMode],
    pub negotiation: SslNegotiation,
    pub connector: MakeRustlsConnect,
}

impl SslSettings {
    /// libpq ignores `sslmode` on a Unix socket, so no file is read unless `uses_tcp`.
    pub fn from_parameters(
        parameters: &ConnectionParameters,
        uses_tcp: bool,
    ) -> DriverResult<SslSettings> {
        let mode_name = get_mode_name(parameters)?;
        let attempt_modes: &[SslMode] = match mode_name {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            _ => &[SslMode::Require],
        };
        let negotiation = match parameters.get_choice("sslnegotiation", &["postgres", "direct"])? {
            Some("direct") if attempt_modes == [SslMode::Require] => SslNegotiation::Direct,
            Some("direct") => {
                let problem = "may be `direct` only with `sslmode=require` or stronger";
                return Err(parameters.create_error("sslnegotiation", problem));
            }
            _ => SslNegotiation::Postgres,
        };
        let config = build_client_config(parameters, if uses_tcp { mode_name } else { "disable" })?;
        Ok(SslSettings {
            attempt_modes,
            negotiation,
            connector: MakeRustlsConnect::new(config),
        })
    }
}

fn get_mode_name(parameters: &ConnectionParameters) -> DriverResult<&'static str> {
    let mode_name = parameters.get_choice("sslmode", &MODE_NAMES)?;
    if parameters.get("sslrootcert") != Some(SYSTEM_ROOTS) {
        return Ok(mode_name.unwrap_or("prefer"));
    }
    // A public certificate authority issues certificates to anyone, so only the host name
    // authenticates the server.
    match mode_name {
        None | Some("verify-full") => Ok("verify-full"),
        Some(_) => {
            Err(parameters.create_error("sslmode", "must be verify-full with `sslrootcert=system`"))
        }
    }
}

fn build_client_config(
    parameters: &ConnectionParameters,
    mode_name: &str,
) -> DriverResult<ClientConfig> {
    let mut verifier = CertificateVerifier::default();
    let mut identity = None;
    if mode_name != "disable" {
        verifier.trust = load_trust_settings(parameters, mode_name)?;
        identity = load_client_identity(parameters)?;
    }
    let builder = ClientConfig::builder_with_provider(create_crypto_provider())
        .with_protocol_versions(&list_protocol_versions(parameters)?)
        .map_err(DriverError::from_cause)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut config = match identity {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = parameters.get_choice("sslsni", &["0", "1"])? != Some("0");
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn list_protocol_versions(
    parameters: &ConnectionParameters,
) -> DriverResult<Vec<&'static SupportedProtocolVersion>> {
    let min_name = parameters.get_choice("ssl_min_protocol_version", &VERSION_NAMES)?;
    let max_name = parameters.get_choice("ssl_max_protocol_version", &VERSION_NAMES[2..])?;
    match (min_name, max_name) {
        (Some("TLSv1.3"), Some("TLSv1.2")) => Err(parameters.create_error(
            "ssl_min_protocol_version",
            "exceeds `ssl_max_protocol_version`",
        )),
        (Some("TLSv1.3"), _) => Ok(vec![&TLS13]),
        (_, Some("TLSv1.2")) => Ok(vec![&TLS12]),
        _ => Ok(vec![&TLS13, &TLS12]),
    }
}

/// The value of the parameter `name`, or else `~/.postgresql/<default_name>` if that exists.
fn find_file(parameters: &ConnectionParameters, name: &str, default_name: &str) -> Option<PathBuf> {
    match parameters.get(name) {
        Some(path) => Some(path.into()),
        None => find_home_file(&format!(".postgresql/{default_name}")),
    }
}

/// As in libpq, the issuer is verified in every mode if there is a file of root certificates.
fn load_trust_settings(
    parameters: &ConnectionParameters,
    mode_name: &str,
) -> DriverResult<Option<TrustSettings>> {
    let is_optional = matches!(mode_name, "allow" | "prefer");
    let roots_path = find_file(parameters, "sslrootcert", "root.crt");
    let Some(roots_path) = roots_path.filter(|path| !is_optional || path.exists()) else {
        if mode_name.starts_with("verify") {
            let problem = format!(
                "or ~/.postgresql/root.crt must supply a root certificate for \
                `sslmode={mode_name}`; `sslrootcert=system` selects those of the operating system"
            );
            return Err(parameters.create_error("sslrootcert", &problem));
        }
        return Ok(None);
    };
    if parameters.get("sslcrldir").is_some() {
        return Err(parameters.create_error("sslcrldir", "is not supported; use `sslcrl`"));
    }
    let revocation_lists = match find_file(parameters, "sslcrl", "root.crl") {
        Some(path) => load_revocation_lists(parameters, &path)?,
        None => Vec::new(),
    };
    Ok(Some(TrustSettings {
        certificates: load_certificates(Some(&roots_path))?,
        revocation_lists,
        verifies_host_name: mode_name == "verify-full",
    }))
}

fn load_revocation_lists(
    parameters: &ConnectionParameters,
    path: &Path,
) -> DriverResult<Vec<CertificateRevocationListDer<'static>>> {
    let lists: Result<Vec<_>, _> =
        CertificateRevocationListDer::pem_file_iter(path).and_then(Iterator::collect);
    let problem = match lists {
        Ok(lists) if !lists.is_empty() => return Ok(lists),
        Ok(_) => format!("is {}, which has no revocation list", path.display()),
        Err(error) => format!("is {}, which cannot be read: {error}", path.display()),
    };
    Err(parameters.create_error("sslcrl", &problem))
}

fn load_client_identity(parameters: &ConnectionParameters) -> DriverResult<Option<CertifiedKey>> {
    let is_disabled =
        parameters.get_choice("sslcertmode", &["disable", "allow"])? == Some("disable");
    // As in libpq, a missing certificate is no error: the server may not request one.
    let Some(certificate_path) = find_file(parameters, "sslcert", "postgresql.crt")
        .filter(|path| !is_disabled && path.exists())
    else {
        return Ok(None);
    };
    let Some(key_path) = find_file(parameters, "sslkey", "postgresql.key") else {
        return Err(parameters.create_error("sslkey", "is required with a client certificate"));
    };
    let key = PrivateKeyDer::from_pem_file(&key_path)
        .map_err(|error| error.to_string())
        .and_then(|key| {
            let provider = create_crypto_provider().key_provider;
            provider
                .load_private_key(key)
                .map_err(|error| error.to_string())
        })
        .map_err(|cause| {
            let problem = format!(
                "is {}, which cannot be read: {cause}; \
                an encrypted key and `sslpassword` are not supported",
                key_path.display()
            );
            parameters.create_error("sslkey", &problem)
        })?;
    // `CertifiedKey::from_der` would reject an X.509 version 1 certificate.
    let chain = load_certificates(Some(&certificate_path))?;
    Ok(Some(CertifiedKey::new(chain, key)))
}
