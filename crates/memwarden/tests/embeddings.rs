//! The built-in embedder, with the real model from the hub. `scripts/test.d/embeddings` runs this.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use std::{env, fs, path::PathBuf};

use memwarden::*;

fn builtin(more: &str) -> Warden {
    Warden::new(Policy::parse(&format!("[recall]\nembedder = 'builtin'\n{more}")).unwrap()).unwrap()
}

fn failure(more: &str) -> String {
    builtin(more).search("tea", &MemoryQuery::default()).unwrap_err().to_string()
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
    let warden = builtin("");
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
            assert!(failure(&keys).contains(name));
            fs::write(folder.path().join(name), "{").unwrap();
        }
        fs::copy(fetched.join(name), folder.path().join(name)).unwrap();
    }
    assert_eq!(vectors_of(&builtin(&keys), &texts[..1]), vectors[..1]);

    let weights = fs::File::options().write(true).open(folder.path().join("model.safetensors"));
    weights.unwrap().set_len(50 << 20).unwrap();
    assert!(failure(&keys).contains("model.safetensors: it is cut short"));
    let config = fs::read_to_string(fetched.join("config.json")).unwrap();
    for (from, to, cause) in
        [("\"bert\"", "\"mpnet\"", "only BERT"), ("384", "360", "shape"), (": 12", ": 0", "sizes")]
    {
        fs::write(folder.path().join("config.json"), config.replace(from, to)).unwrap();
        assert!(failure(&keys).contains(cause), "{cause}");
    }
}

/// `embeddings.jsonl` has the first numbers of each text's vector, from Hugging Face's `tokenizers` and the
/// models' own ONNX files under ONNX Runtime: 256 tokens at most, their mean, scaled to length 1.
#[test]
fn both_models_give_the_vectors_of_the_reference_libraries() {
    let cases: Vec<serde_json::Value> =
        include_str!("embeddings.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    let texts: Vec<_> = cases.iter().map(|case| case["text"].as_str().unwrap()).collect();
    for warden in [builtin(""), builtin("model = 'multilingual'")] {
        let vectors = vectors_of(&warden, &texts);
        let model = warden.vector_model().unwrap().unwrap().name;
        assert_eq!(vectors.len(), cases.len());
        for (case, vector) in cases.iter().zip(vectors) {
            for (expected, got) in case[&model].as_array().unwrap().iter().zip(vector) {
                let error = (expected.as_f64().unwrap() - f64::from(got)).abs();
                assert!(error < 2e-5, "{model} is {error} off for {}", case["text"]);
            }
        }
    }
}

#[test]
fn the_multilingual_model_recalls_across_languages() {
    let warden = builtin("model = 'multilingual'");
    let texts =
        ["Ich bin gegen Erdnüsse allergisch.", "我的护照明年到期。", "Mi perro se llama Toby."];
    vectors_of(&warden, &texts);
    for (query, text) in ["food allergy", "passport", "my dog"].into_iter().zip(texts) {
        assert_eq!(warden.recall(Recall::new("s").query(query)).unwrap()[0].text, text);
    }
}

#[test]
fn a_name_that_is_a_path_is_not_fetched() {
    for name in ["../up", "a/../b", "/a", "plain"] {
        let error = failure(&format!("model = '{name}'"));
        assert!(error.contains("OWNER/NAME"), "{error}");
    }
}
