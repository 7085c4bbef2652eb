//! The server's certificate, which can be renewed without a restart.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::RwLock;
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs::default_provider,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use crate::{body::without_bom, problem::StartError};

pub(crate) struct Tls {
    certificate: PathBuf,
    key: PathBuf,
    config: RwLock<Arc<ServerConfig>>,
}

impl Tls {
    pub fn new(certificate: PathBuf, key: PathBuf) -> Result<Self, StartError> {
        Ok(Self { config: RwLock::new(load(&certificate, &key)?), certificate, key })
    }

    /// Reads the files again. If they are bad, the old certificate stays.
    pub fn reload(&self) -> Result<(), StartError> {
        let config = load(&self.certificate, &self.key)?;
        *self.config.write() = config;
        Ok(())
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.config.read().clone().into()
    }
}

fn load(certificate: &Path, key: &Path) -> Result<Arc<ServerConfig>, StartError> {
    let chain: Vec<_> = CertificateDer::pem_slice_iter(&read(certificate)?)
        .collect::<Result<_, _>>()
        .unwrap_or_default();
    if chain.is_empty() {
        return Err(StartError::new(format!("{} has no PEM certificate", certificate.display())));
    }
    let private = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| {
        StartError::new(format!("{} has no unencrypted PEM private key", key.display()))
    })?;
    let config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private));
    config.map(Arc::new).map_err(|error| {
        let (certificate, key) = (certificate.display(), key.display());
        StartError::new(format!("cannot use {certificate} with the key {key}: {error}"))
    })
}

fn read(path: &Path) -> Result<Vec<u8>, StartError> {
    let bytes = std::fs::read(path)
        .map_err(|error| StartError::new(format!("cannot read {}: {error}", path.display())))?;
    Ok(without_bom(&bytes).to_vec())
}
