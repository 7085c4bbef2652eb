//! TLS, with the meanings that libpq gives to `sslmode`.
//!
//! It differs from libpq in these ways. Nothing in `~/.postgresql` is read, and `verify-full` without
//! `sslrootcert` uses the system's authorities. `prefer` and `allow` do not fall back after a failed handshake.
//! An intermediate authority in `sslrootcert` is trusted without its root. The permissions of `sslkey` are not
//! checked. Other TLS options are refused, except `channel_binding` and `sslnegotiation`.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use memwarden_core::{Error, ErrorCode, Result, refuse};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
    sign::{CertifiedKey, SingleCertAndKey},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::Certificate;

/// What is checked of the server's certificate.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verify {
    Nothing,
    Issuer,
    #[default]
    IssuerAndHost,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Tls {
    pub verify: Verify,
    /// The authorities, if they are not the system's.
    pub roots: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

fn unusable(option: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Store, format!("cannot use the file that `{option}` names: {cause}"))
}

fn read(option: &str, path: &Path) -> Result<Vec<u8>> {
    let bytes = fs::read(path).map_err(|error| unusable(option, error))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).into())
}

fn certificates(option: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all: Vec<_> = (CertificateDer::pem_slice_iter(&read(option, path)?))
        .collect::<Result<_, _>>()
        .map_err(|error| unusable(option, error))?;
    if all.is_empty() { Err(unusable(option, "it has no certificate in PEM")) } else { Ok(all) }
}

/// rustls's own way to pair these refuses a certificate of version 1.
fn identity(certificate: &Path, key: &Path, provider: &CryptoProvider) -> Result<SingleCertAndKey> {
    let chain = certificates("sslcert", certificate)?;
    let key = PrivateKeyDer::from_pem_slice(&read("sslkey", key)?)
        .map_err(|_| unusable("sslkey", "it has no key in PEM without a password"))?;
    let key =
        provider.key_provider.load_private_key(key).map_err(|error| unusable("sslkey", error))?;
    let certified = chain.first().and_then(|own| Certificate::parse(own).ok()?.public_key().ok());
    if certified.zip(key.public_key()).is_some_and(|(certified, own)| *certified != *own) {
        return Err(unusable("sslkey", "it is not the key of `sslcert`"));
    }
    Ok(CertifiedKey::new(chain, key).into())
}

impl Tls {
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let roots = match &self.roots {
            _ if self.verify == Verify::Nothing => Vec::new(),
            Some(path) => certificates("sslrootcert", path)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Arc::new(Verifier {
            verify: self.verify,
            roots,
            are_own: self.roots.is_some(),
            algorithms,
        });
        let config = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::new(ErrorCode::Store, format!("cannot set up TLS: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        let mut config = match (&self.certificate, &self.key) {
            (None, None) => config.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                config.with_client_cert_resolver(Arc::new(identity(certificate, key, &provider)?))
            }
            _ => {
                refuse!(Store, "the database URL must have both `sslcert` and `sslkey`, or neither")
            }
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

/// rustls's own checks, of which the weaker modes leave some out.
#[derive(Debug)]
struct Verifier {
    verify: Verify,
    roots: Vec<CertificateDer<'static>>,
    /// Whether the user named the roots.
    are_own: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn by_the_web_s_rules(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), rustls::Error> {
        // rustls takes any root on trust, and libpq does not.
        let is_unfit = |root: Certificate| {
            root.check_dates(now).is_err() || root.is_authority() == Some(false)
        };
        let fit = (self.roots.iter())
            .filter(|root| !(self.are_own && Certificate::parse(root).is_ok_and(is_unfit)));
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(fit.map(|root| CertificateDer::from(&**root)));
        let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
        verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, now, all)?;
        if self.verify == Verify::IssuerAndHost {
            verify_server_name(&parsed, host)
        } else {
            Ok(())
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.verify >= Verify::Issuer
            && let Err(refusal) = self.by_the_web_s_rules(certificate, chain, host, now)
        {
            let homemade = (Certificate::parse(certificate).ok())
                .filter(|certificate| self.are_own && certificate.is_homemade(host))
                .ok_or(refusal)?;
            homemade.check_issuer(chain, &self.roots, now, self.algorithms.all)?;
            if self.verify == Verify::IssuerAndHost {
                homemade.check_name(host)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if ParsedCertificate::try_from(certificate).is_ok() {
            return crypto::verify_tls12_signature(
                message,
                certificate,
                signature,
                &self.algorithms,
            );
        }
        let certificate = Certificate::parse(certificate)?;
        let is_signed = self.algorithms.mapping.iter().any(|(scheme, algorithms)| {
            *scheme == signature.scheme
                && certificate.has_signed(message, signature.signature(), algorithms)
        });
        is_signed
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = match ParsedCertificate::try_from(certificate) {
            Ok(parsed) => parsed.subject_public_key_info(),
            Err(_) => Certificate::parse(certificate)?.public_key()?.into(),
        };
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
