//! Fetching a model's files from the Hugging Face hub, once.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use ureq::tls::{RootCerts, TlsConfig};

use crate::CallbackError;

const HUB: &str = "https://huggingface.co";

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder in the user's cache that has these files of a model. It fetches those that are missing.
pub(super) fn fetch(model: &str, files: &[&str]) -> Result<PathBuf, CallbackError> {
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    if !model.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
        return Err(
            "a model on the hub is named OWNER/NAME; for one on this machine, set `folder`".into(),
        );
    }
    let cache = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = cache
        .ok_or("there is no home to keep it in; set `folder`")?
        .join("memwarden/models")
        .join(model);
    let hub = variable("HF_ENDPOINT").unwrap_or(HUB.into());
    for file in files.iter().filter(|file| !folder.join(file).exists()) {
        let url = format!("{}/{model}/resolve/main/{file}", hub.trim_end_matches('/'));
        download(&url, &folder.join(file)).map_err(|error| {
            format!(
                "cannot fetch {file} ({error}). Without a network, copy the model's config.json, \
                 tokenizer.json and model.safetensors into a folder, and set `folder = \"PATH\"` under [recall]"
            )
        })?;
    }
    Ok(folder)
}

/// Writes the file whole or not at all. Its progress shows if standard error is a terminal.
fn download(url: &str, to: &Path) -> Result<(), CallbackError> {
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .root_certs(RootCerts::PlatformVerifier);
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_global(Some(Duration::from_mins(20)));
    let mut response = ureq::Agent::from(agent.build()).get(url).call()?;
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let style = "Fetching the embedding model's {msg} {wide_bar} {bytes}/{total_bytes}";
    let bar = (response.body().content_length())
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(ProgressStyle::with_template(style)?)
        .with_message(to.file_name().unwrap_or_default().display().to_string());
    io::copy(&mut bar.wrap_read(response.body_mut().as_reader()), &mut file)?;
    file.as_file().sync_all()?;
    Ok(file.persist(to).map(drop)?)
}
