//! The certificates that libpq accepts and the web's rules do not.
//!
//! The recipes in PostgreSQL's manual make a server's certificate that is of version 1, or is its own
//! authority, or has the host only as its common name. rustls refuses all three, and OpenSSL is not
//! linked. So they are checked here, against the user's own authorities only. A constraint that this
//! does not understand refuses the chain.

use std::net::IpAddr;

use rustls::{
    CertificateError,
    pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime},
};
use x509_cert::{
    Version,
    der::{
        Decode, Encode,
        oid::{
            AssociatedOid,
            db::{rfc4519::CN, rfc5280::ID_KP_SERVER_AUTH},
        },
    },
    ext::pkix::{
        BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
        name::GeneralName,
    },
    spki::AlgorithmIdentifierOwned,
};

type Algorithms<'a> = &'a [&'static dyn SignatureVerificationAlgorithm];

/// The most certificates between a server's and an authority.
const MOST_BETWEEN: usize = 8;

#[derive(PartialEq)]
pub(super) struct Certificate(x509_cert::Certificate);

impl Certificate {
    pub fn parse(der: &CertificateDer<'_>) -> Result<Self, CertificateError> {
        x509_cert::Certificate::from_der(der).map(Self).map_err(|_| CertificateError::BadEncoding)
    }

    pub fn public_key(&self) -> Result<Vec<u8>, CertificateError> {
        let key = &self.0.tbs_certificate.subject_public_key_info;
        key.to_der().map_err(|_| CertificateError::BadEncoding)
    }

    /// Whether this certificate's key made a signature, by one of these algorithms.
    pub fn has_signed(&self, message: &[u8], signature: &[u8], by: Algorithms<'_>) -> bool {
        let key = &self.0.tbs_certificate.subject_public_key_info;
        let (Some(kind), Some(key)) = (contents(&key.algorithm), key.subject_public_key.as_bytes())
        else {
            return false;
        };
        let mut fitting = by.iter().filter(|one| *one.public_key_alg_id() == *kind);
        fitting.any(|one| one.verify_signature(key, message, signature).is_ok())
    }

    /// Whether the web's rules refuse it for its form alone.
    pub fn is_homemade(&self, host: &ServerName<'_>) -> bool {
        let own = &self.0.tbs_certificate;
        own.version != Version::V3
            || own.subject == own.issuer
            || self.is_authority() == Some(true)
            || !self.alternative_names().iter().any(|name| is_of_kind(name, host))
    }

    /// What it says of itself, if anything.
    pub fn is_authority(&self) -> Option<bool> {
        self.extension::<BasicConstraints>().ok()?.map(|constraints| constraints.ca)
    }

    pub fn check_dates(&self, now: UnixTime) -> Result<(), CertificateError> {
        let (dates, now) = (self.0.tbs_certificate.validity, now.as_secs());
        if now < dates.not_before.to_unix_duration().as_secs() {
            Err(CertificateError::NotValidYet)
        } else if now > dates.not_after.to_unix_duration().as_secs() {
            Err(CertificateError::Expired)
        } else {
            Ok(())
        }
    }

    /// Follows a server's certificate, through those that it sent, to one of the `roots`.
    pub fn check_issuer(
        &self,
        sent: &[CertificateDer<'_>],
        roots: &[CertificateDer<'_>],
        now: UnixTime,
        algorithms: Algorithms<'_>,
    ) -> Result<(), CertificateError> {
        let parse = |der| Self::parse(der).ok();
        let sent: Vec<_> = sent.iter().take(MOST_BETWEEN).filter_map(parse).collect();
        let roots: Vec<_> = roots.iter().filter_map(|der| Self::parse(der).ok()).collect();
        self.check_use(now)?;
        if self.extension::<KeyUsage>()?.is_some_and(|usage| {
            !(usage.digital_signature() || usage.key_encipherment() || usage.key_agreement())
        }) {
            return Err(CertificateError::InvalidPurpose);
        }
        let own = &self.0.tbs_certificate;
        if own.subject == own.issuer && roots.contains(self) {
            return Ok(());
        }
        let mut last = self;
        for between in 0..=sent.len() {
            let issued = |issuer: &&Self| {
                issuer.may_issue(between, now) && issuer.has_issued(last, algorithms)
            };
            if roots.iter().any(|root| issued(&root)) {
                return Ok(());
            }
            let mut authorities = sent.iter().filter(|one| one.is_authority() == Some(true));
            last = authorities.find(issued).ok_or(CertificateError::UnknownIssuer)?;
        }
        Err(CertificateError::UnknownIssuer)
    }

    /// The common name counts unless there is an alternative name of the host's kind.
    pub fn check_name(&self, host: &ServerName<'_>) -> Result<(), CertificateError> {
        let alternatives = self.alternative_names();
        let mut names: Vec<_> = alternatives.iter().filter_map(written).collect();
        if !alternatives.iter().any(|name| is_of_kind(name, host)) {
            let mut parts = self.0.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
            let common = parts.find(|part| part.oid == CN);
            names.extend(common.map(|name| String::from_utf8_lossy(name.value.value()).into()));
        }
        let wanted = host.to_str();
        let parent = wanted.split_once('.').filter(|_| matches!(host, ServerName::DnsName(_)));
        let wildcard = parent.map(|(_, parent)| format!("*.{parent}"));
        let fits = |name: &String| {
            name.eq_ignore_ascii_case(&wanted)
                || wildcard.as_ref().is_some_and(|wildcard| name.eq_ignore_ascii_case(wildcard))
        };
        if names.iter().any(fits) {
            return Ok(());
        }
        Err(CertificateError::NotValidForNameContext {
            expected: host.to_owned(),
            presented: names,
        })
    }

    /// What every certificate of a chain must pass.
    fn check_use(&self, now: UnixTime) -> Result<(), CertificateError> {
        let known =
            [BasicConstraints::OID, ExtendedKeyUsage::OID, KeyUsage::OID, SubjectAltName::OID];
        self.check_dates(now)?;
        self.extension::<SubjectAltName>()?;
        if self.0.tbs_certificate.extensions.iter().flatten().any(|one| {
            one.extn_id == NameConstraints::OID || one.critical && !known.contains(&one.extn_id)
        }) {
            return Err(CertificateError::UnhandledCriticalExtension);
        }
        match self.extension::<ExtendedKeyUsage>()? {
            Some(uses) if !uses.0.contains(&ID_KP_SERVER_AUTH) => {
                Err(CertificateError::InvalidPurpose)
            }
            _ => Ok(()),
        }
    }

    /// Whether it may stand above this many other authorities.
    fn may_issue(&self, below: usize, now: UnixTime) -> bool {
        let is_allowed = match self.extension::<BasicConstraints>() {
            Ok(Some(BasicConstraints { ca, path_len_constraint: most })) => {
                ca && most.is_none_or(|most| below <= most.into())
            }
            Ok(None) => self.0.tbs_certificate.version == Version::V1,
            Err(_) => false,
        };
        let usage = self.extension::<KeyUsage>();
        is_allowed
            && usage.is_ok_and(|usage| usage.is_none_or(|usage| usage.key_cert_sign()))
            && self.check_use(now).is_ok()
    }

    fn has_issued(&self, Self(other): &Self, algorithms: Algorithms<'_>) -> bool {
        let signed = &other.tbs_certificate;
        let (Ok(message), Some(signature), Some(kind)) =
            (signed.to_der(), other.signature.as_bytes(), contents(&signed.signature))
        else {
            return false;
        };
        let named = algorithms.iter().copied().filter(|one| *one.signature_alg_id() == *kind);
        signed.issuer == self.0.tbs_certificate.subject
            && self.has_signed(&message, signature, &named.collect::<Vec<_>>())
    }

    fn alternative_names(&self) -> Vec<GeneralName> {
        self.extension::<SubjectAltName>().ok().flatten().map(|names| names.0).unwrap_or_default()
    }

    fn extension<'a, T: Decode<'a> + AssociatedOid>(
        &'a self,
    ) -> Result<Option<T>, CertificateError> {
        let found = self.0.tbs_certificate.get().map_err(|_| CertificateError::BadEncoding)?;
        Ok(found.map(|(_, extension)| extension))
    }
}

/// An algorithm's identifier as rustls has it, without the sequence around it.
fn contents(algorithm: &AlgorithmIdentifierOwned) -> Option<Vec<u8>> {
    Some([algorithm.oid.to_der().ok()?, algorithm.parameters.to_der().ok()?].concat())
}

fn is_of_kind(name: &GeneralName, host: &ServerName<'_>) -> bool {
    matches!(
        (name, host),
        (GeneralName::DnsName(_), ServerName::DnsName(_))
            | (GeneralName::IpAddress(_), ServerName::IpAddress(_))
    )
}

fn written(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(name) => Some(name.to_string()),
        GeneralName::IpAddress(bytes) => {
            let short = <[u8; 4]>::try_from(bytes.as_bytes()).map(IpAddr::from);
            let long = |_| <[u8; 16]>::try_from(bytes.as_bytes()).map(IpAddr::from);
            Some(short.or_else(long).ok()?.to_string())
        }
        _ => None,
    }
}
