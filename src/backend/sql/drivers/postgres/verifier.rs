//! Verifies a server's certificate to the extent that `sslmode` requires, by libpq's rules.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    verify_tls12_signature, verify_tls13_signature, verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Encode;

use super::certificates::{
    check_host_name, check_usable, has_name_constraints, is_authority, is_self_issued,
    is_signed_by, is_valid_signature, parse_certificate,
};
use crate::backend::sql::drivers::tls::create_crypto_provider;

const MAX_CHAIN_LENGTH: usize = 8;

#[derive(Debug, Default)]
pub struct CertificateVerifier {
    /// With `None`, the connection is encrypted but the server is not authenticated.
    pub trust: Option<TrustSettings>,
}

#[derive(Debug)]
pub struct TrustSettings {
    /// The contents of `sslrootcert`.
    pub certificates: Vec<CertificateDer<'static>>,
    pub revocation_lists: Vec<CertificateRevocationListDer<'static>>,
    pub verifies_host_name: bool,
}

/// A certificate that may be part of the server's chain.
struct ChainCandidate<'c> {
    der: &'c CertificateDer<'c>,
    certificate: Certificate,
    /// As in OpenSSL, a chain ends only at a trusted certificate that is self-signed.
    is_root: bool,
}

impl TrustSettings {
    fn verify_certificate(
        &self,
        end_entity: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        let certificate = parse_certificate(end_entity)?;
        let candidates = self.list_candidates(intermediates, now);
        // `rustls` rejects a version 1 certificate, and an authority's certificate for a server.
        let is_standard = ParsedCertificate::try_from(end_entity).is_ok()
            && !is_self_issued(&certificate)
            && !is_authority(&certificate, 0, false);
        if is_standard {
            self.verify_standard_chain(end_entity, &candidates, host, now)?;
        } else if self.revocation_lists.is_empty() {
            check_usable(&certificate, now)?;
            verify_legacy_chain(&certificate, &candidates)?;
        } else {
            return Err(Error::General(
                "`sslcrl` requires a version 3 server certificate that is not self-signed".into(),
            ));
        }
        if self.verifies_host_name {
            // `rustls` applies name constraints only to the subject alternative names.
            let is_constrained = candidates
                .iter()
                .any(|candidate| has_name_constraints(&candidate.certificate));
            check_host_name(&certificate, host, !is_constrained)?;
        }
        Ok(())
    }

    /// The trusted certificates and then `intermediates`, without those that are not usable `now`.
    fn list_candidates<'c>(
        &'c self,
        intermediates: &'c [CertificateDer<'c>],
        now: UnixTime,
    ) -> Vec<ChainCandidate<'c>> {
        let mut candidates = Vec::new();
        for (index, der) in self.certificates.iter().chain(intermediates).enumerate() {
            if let Ok(certificate) = parse_certificate(der)
                && check_usable(&certificate, now).is_ok()
            {
                candidates.push(ChainCandidate {
                    der,
                    is_root: index < self.certificates.len() && is_self_issued(&certificate),
                    certificate,
                });
            }
        }
        candidates
    }

    fn verify_standard_chain(
        &self,
        end_entity: &CertificateDer,
        candidates: &[ChainCandidate],
        host: &ServerName,
        now: UnixTime,
    ) -> Result<(), Error> {
        let mut roots = RootCertStore::empty();
        let mut intermediates = Vec::new();
        for candidate in candidates {
            if !is_authority(&candidate.certificate, 0, candidate.is_root) {
                continue;
            }
            if candidate.is_root {
                roots.add_parsable_certificates([candidate.der.clone()]);
            } else {
                intermediates.push(candidate.der.clone());
            }
        }
        if roots.is_empty() {
            return Err(CertificateError::UnknownIssuer.into());
        }
        let verifier =
            WebPkiServerVerifier::builder_with_provider(Arc::new(roots), create_crypto_provider())
                .with_crls(self.revocation_lists.clone())
                .enforce_revocation_expiration()
                .build()
                .map_err(|error| Error::General(format!("`sslcrl` is invalid: {error}")))?;
        match verifier.verify_server_cert(end_entity, &intermediates, host, &[], now) {
            // The name is checked only after the chain, and `check_host_name` decides about it.
            Ok(_)
            | Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// Follows the signatures from `end_entity` to a root. Name constraints are not evaluated, so an
/// issuer that has any is not accepted.
fn verify_legacy_chain(
    end_entity: &Certificate,
    candidates: &[ChainCandidate],
) -> Result<(), CertificateError> {
    let mut roots = candidates.iter().filter(|candidate| candidate.is_root);
    if roots.any(|root| root.certificate == *end_entity) {
        return Ok(());
    }
    let mut subject = end_entity;
    for intermediate_count in 0..MAX_CHAIN_LENGTH {
        let issuer = candidates.iter().find(|issuer| {
            is_authority(&issuer.certificate, intermediate_count, issuer.is_root)
                && !has_name_constraints(&issuer.certificate)
                && is_signed_by(subject, &issuer.certificate)
        });
        match issuer {
            Some(issuer) if issuer.is_root => return Ok(()),
            Some(issuer) => subject = &issuer.certificate,
            None => break,
        }
    }
    Err(CertificateError::UnknownIssuer)
}

impl ServerCertVerifier for CertificateVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(trust) = &self.trust {
            trust.verify_certificate(end_entity, intermediates, server_name, now)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = create_crypto_provider().signature_verification_algorithms;
        if ParsedCertificate::try_from(certificate).is_ok() {
            return verify_tls12_signature(message, certificate, signature, &algorithms);
        }
        let scheme_algorithms = algorithms
            .mapping
            .iter()
            .filter(|(scheme, _)| *scheme == signature.scheme)
            .flat_map(|(_, algorithms)| *algorithms);
        let signer = parse_certificate(certificate)?;
        if is_valid_signature(&signer, scheme_algorithms, message, signature.signature()) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = create_crypto_provider().signature_verification_algorithms;
        if ParsedCertificate::try_from(certificate).is_ok() {
            return verify_tls13_signature(message, certificate, signature, &algorithms);
        }
        let key_info = parse_certificate(certificate)?
            .tbs_certificate()
            .subject_public_key_info()
            .to_der()
            .map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key_info.into(), signature, &algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        create_crypto_provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}
