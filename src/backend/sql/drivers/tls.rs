//! The cryptography provider and the certificate files of both TLS clients.

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::driver::{DriverError, DriverResult};

/// The value of `sslrootcert` that selects the operating system's root certificates.
pub const SYSTEM_ROOTS: &str = "system";

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but the other provider takes minutes to build"
)]
pub fn create_crypto_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Loads the PEM file at `path`, or the system's root certificates if `path` is `None` or
/// [`SYSTEM_ROOTS`].
pub fn load_certificates(path: Option<&Path>) -> DriverResult<Vec<CertificateDer<'static>>> {
    let Some(path) = path.filter(|&path| path != Path::new(SYSTEM_ROOTS)) else {
        return Ok(rustls_native_certs::load_native_certs().certs);
    };
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| {
            let name = path.display();
            DriverError::Failed(format!("cannot read the certificates in {name}: {error}"))
        })
}
