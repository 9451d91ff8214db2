//! The checks on an X.509 certificate that libpq makes and `rustls` does not, or makes only for
//! version 3. The PostgreSQL manual's recipes create version 1 certificates with only a common name.

use std::net::IpAddr;

use rustls::CertificateError;
use rustls::pki_types::{ServerName, SignatureVerificationAlgorithm, UnixTime};
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc5280::ID_KP_SERVER_AUTH;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

use crate::backend::sql::drivers::tls::create_crypto_provider;

pub fn parse_certificate(der: &[u8]) -> Result<Certificate, CertificateError> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)
}

pub fn is_self_issued(certificate: &Certificate) -> bool {
    let fields = certificate.tbs_certificate();
    fields.issuer() == fields.subject()
}

pub fn has_name_constraints(certificate: &Certificate) -> bool {
    let constraints = certificate
        .tbs_certificate()
        .get_extension::<NameConstraints>();
    !matches!(constraints, Ok(None))
}

/// Checks that `certificate` may be part of a server's chain at the time `now`.
pub fn check_usable(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let fields = certificate.tbs_certificate();
    let validity = fields.validity();
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet);
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    let known_ids = [
        BasicConstraints::OID,
        ExtendedKeyUsage::OID,
        KeyUsage::OID,
        NameConstraints::OID,
        SubjectAltName::OID,
    ];
    let mut extensions = fields.extensions().into_iter().flatten();
    if extensions.any(|extension| extension.critical && !known_ids.contains(&extension.extn_id)) {
        return Err(CertificateError::UnhandledCriticalExtension);
    }
    match fields.get_extension::<ExtendedKeyUsage>() {
        Ok(None) => Ok(()),
        Ok(Some((_, purposes))) if purposes.0.contains(&ID_KP_SERVER_AUTH) => Ok(()),
        _ => Err(CertificateError::InvalidPurpose),
    }
}

/// Whether `certificate` may be an issuer, with `intermediate_count` issuers below it. A version 1
/// certificate may be one only if it `is_root`.
pub fn is_authority(certificate: &Certificate, intermediate_count: usize, is_root: bool) -> bool {
    let fields = certificate.tbs_certificate();
    let signs_certificates = fields
        .get_extension::<KeyUsage>()
        .is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()));
    match fields.get_extension::<BasicConstraints>() {
        Ok(Some((_, constraints))) => {
            let max_count = constraints.path_len_constraint;
            constraints.ca
                && signs_certificates
                && max_count.is_none_or(|max_count| intermediate_count <= usize::from(max_count))
        }
        _ => is_root && fields.version() == Version::V1,
    }
}

pub fn is_signed_by(certificate: &Certificate, issuer: &Certificate) -> bool {
    let fields = certificate.tbs_certificate();
    let provider = create_crypto_provider();
    let algorithms = provider.signature_verification_algorithms.all.iter();
    let algorithms = algorithms
        .filter(|algorithm| is_same_algorithm(fields.signature(), &algorithm.signature_alg_id()));
    let signature = certificate.signature().raw_bytes();
    fields.issuer() == issuer.tbs_certificate().subject()
        && fields
            .to_der()
            .is_ok_and(|message| is_valid_signature(issuer, algorithms, &message, signature))
}

/// Whether the key of `signer` signed `message` with one of `algorithms`.
pub fn is_valid_signature<'a>(
    signer: &Certificate,
    mut algorithms: impl Iterator<Item = &'a &'static dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key_info = signer.tbs_certificate().subject_public_key_info();
    let key = key_info.subject_public_key.raw_bytes();
    algorithms.any(|algorithm| {
        is_same_algorithm(&key_info.algorithm, &algorithm.public_key_alg_id())
            && algorithm.verify_signature(key, message, signature).is_ok()
    })
}

/// `contents` is the DER encoding of an identifier without its tag and length.
fn is_same_algorithm(identifier: &AlgorithmIdentifierOwned, contents: &[u8]) -> bool {
    identifier
        .to_der()
        .is_ok_and(|der| AnyRef::from_der(&der).is_ok_and(|any| any.value() == contents))
}

/// Matches `host` with the subject alternative names. If none is of the host's kind, a DNS name or
/// an IP address, and if `allows_common_name`, the common name is matched too.
pub fn check_host_name(
    certificate: &Certificate,
    host: &ServerName,
    allows_common_name: bool,
) -> Result<(), CertificateError> {
    let fields = certificate.tbs_certificate();
    let extension = fields
        .get_extension::<SubjectAltName>()
        .map_err(|_| CertificateError::BadEncoding)?;
    let mut names = Vec::new();
    let mut addresses = Vec::new();
    for name in extension.into_iter().flat_map(|(_, names)| names.0) {
        match name {
            GeneralName::DnsName(name) => names.push(name.to_string()),
            GeneralName::IpAddress(bytes) => addresses.extend(parse_address(bytes.as_bytes())),
            _ => {}
        }
    }
    let has_name_of_same_kind = match host {
        ServerName::IpAddress(_) => !addresses.is_empty(),
        _ => !names.is_empty(),
    };
    if allows_common_name && !has_name_of_same_kind {
        let common_name = fields.subject().common_name().ok().flatten();
        names.extend(common_name.map(String::from));
    }
    names.extend(addresses.iter().map(IpAddr::to_string));
    if names.iter().any(|name| is_name_match(name, &host.to_str())) {
        return Ok(());
    }
    Err(CertificateError::NotValidForNameContext {
        expected: host.to_owned(),
        presented: names,
    })
}

fn parse_address(bytes: &[u8]) -> Option<IpAddr> {
    let version_4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    version_4
        .or(<[u8; 16]>::try_from(bytes).map(IpAddr::from))
        .ok()
}

/// A leading `*` in `pattern` matches one label.
fn is_name_match(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, host_domain))) => domain.eq_ignore_ascii_case(host_domain),
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_matches_exactly_one_label() {
        assert!(is_name_match("*.example.com", "DB.example.COM"));
        assert!(!is_name_match("*.example.com", "example.com"));
        assert!(!is_name_match("*.example.com", "a.db.example.com"));
    }
}
