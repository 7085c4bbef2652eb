//! The built-in embedder, with the real model from the hub. `scripts/test.d/embeddings` runs this.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use std::{env, fs, path::PathBuf};

use memwarden::*;

fn builtin(more: &str) -> Result<Warden> {
    Warden::new(Policy::parse(&format!("[recall]\nembedder = 'builtin'\n{more}")).unwrap())
}

fn vectors_of(warden: &Warden, texts: &[&str]) -> Vec<Vec<f32>> {
    warden.open(Open::new("s", "alice")).unwrap();
    for text in texts {
        warden.remember(Remember::text("s", *text)).unwrap();
    }
    let mut export = Vec::new();
    warden.export(&Export::default(), &mut export).unwrap();
    let lines = serde_json::Deserializer::from_slice(&export).into_iter::<serde_json::Value>();
    lines.filter_map(|line| serde_json::from_value(line.unwrap()["vector"].take()).ok()).collect()
}

#[test]
fn the_model_from_the_hub_or_a_folder_recalls_by_meaning() {
    let warden = builtin("").unwrap();
    let texts =
        ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."];
    let vectors = vectors_of(&warden, &texts);
    // The cosines that the quickstart of sentence-transformers gives for this model.
    for (a, b, published) in [(0, 1, 0.6660), (0, 2, 0.1046), (1, 2, 0.1411)] {
        let cosine: f32 = vectors[a].iter().zip(&vectors[b]).map(|(x, y)| x * y).sum();
        assert!((cosine - published).abs() < 0.001, "{cosine} is not {published}");
    }
    assert_eq!(warden.recall(Recall::new("s").query("car trip")).unwrap()[0].text, texts[2]);
    let model = warden.vector_model().unwrap().unwrap();
    assert_eq!((&*model.name, model.dimension), ("sentence-transformers/all-MiniLM-L6-v2", 384));

    let cache = env::var_os("XDG_CACHE_HOME")
        .map_or(env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let (fetched, folder) =
        (cache.join("memwarden/models").join(model.name), tempfile::tempdir().unwrap());
    let keys = format!("model = 'mine'\nfolder = '{}'", folder.path().display());
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        for _ in ["missing", "damaged"] {
            assert!(builtin(&keys).unwrap_err().to_string().contains(name));
            fs::write(folder.path().join(name), "{").unwrap();
        }
        fs::copy(fetched.join(name), folder.path().join(name)).unwrap();
    }
    assert_eq!(vectors_of(&builtin(&keys).unwrap(), &texts[..1]), vectors[..1]);
}

#[test]
fn a_name_that_is_a_path_is_not_fetched() {
    for name in ["../up", "a/../b", "/a", "plain"] {
        let error = builtin(&format!("model = '{name}'")).unwrap_err();
        assert!(error.to_string().contains("OWNER/NAME"), "{error}");
    }
}
