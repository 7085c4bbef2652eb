use std::collections::BTreeSet;

use memwarden::Policy;
use memwarden_authoring::SCHEMA;
use serde_json::Value;

use crate::{files, read};

fn validator() -> impl Fn(&str) -> bool {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("policy.json", serde_json::from_str(SCHEMA).unwrap()).unwrap();
    let index = compiler.compile("policy.json", &mut schemas).unwrap();
    move |policy| schemas.validate(&toml::from_str(policy).unwrap(), index).is_ok()
}

#[test]
fn the_schema_accepts_the_projects_policies() {
    let accepts = validator();
    for folder in [
        "tests/scenarios",
        "tests/scenarios/kinds",
        "tests/scenarios/questions",
        "examples",
        "policies",
        "evals/policies",
    ] {
        files(folder, "toml")
            .iter()
            .for_each(|path| assert!(accepts(&read(path)), "{}", path.display()));
    }
}

#[test]
fn the_schema_refuses_what_the_loader_does() {
    let accepts = validator();
    for policy in [
        "mode = \"loud\"",
        "tools.t = {}",
        "lifetimes.request = \"soon\"",
        "tools.t = { risk = \"low\", args.a = \"loose\" }",
        "tools.t = { risk = \"low\", args.a = { kind = \"date\", region = \"DE\" } }",
    ] {
        assert!(!accepts(policy) && Policy::parse(policy).is_err(), "{policy}");
    }
}

/// The loader lists a table's keys when it meets an unknown one.
#[test]
fn the_schema_has_exactly_the_loaders_keys() {
    let schema: Value = serde_json::from_str(SCHEMA).unwrap();
    for (pointer, table) in [
        ("", ""),
        ("/properties/lifetimes", "[lifetimes]"),
        ("/properties/limits", "[limits]"),
        ("/properties/corroboration", "[corroboration]"),
        ("/properties/recall", "[recall]"),
        ("/properties/screen", "[screen]"),
        ("/properties/screen/properties/penalties", "[screen.penalties]"),
        ("/properties/screen/properties/cleanup", "[screen.cleanup]"),
        ("/properties/screen/properties/sandbox", "[screen.sandbox]"),
        (
            "/properties/screen/properties/judge",
            "[screen.judge]\nurl = \"http://a\"\nmodel = \"m\"",
        ),
        ("/properties/wrappers/additionalProperties", "[wrappers.w]\ntool = \"a\"\nargs = \"b\""),
        ("/properties/risk", "[risk]"),
        ("/definitions/risk", "[risk.low]"),
        ("/definitions/tool", "[tools.t]\nrisk = \"low\""),
        (
            "/definitions/tool/properties/items",
            "tools.t.risk = \"low\"\n[tools.t.items]\nat = \"$\"\nsource = \"a:b\"",
        ),
        ("/definitions/checks", "tools.t.risk = \"low\"\n[tools.t.args.a]"),
        ("/definitions/code", "tools.t.risk = \"low\"\n[tools.t.args.a]\ncode = \"sql\""),
    ] {
        let error = Policy::parse(&format!("{table}\nzzzz = 1")).unwrap_err().to_string();
        let listed = error.split_once("expected one of `").unwrap().1.trim_end_matches('`');
        let mut keys: BTreeSet<_> = listed.split("`, `").collect();
        // `code` and `effect` make the table one of another shape.
        keys.retain(|key| pointer != "/definitions/checks" || !["code", "effect"].contains(key));
        let described = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap();
        assert_eq!(
            keys,
            described.keys().map(String::as_str).collect(),
            "policy.schema.json at {pointer:?}"
        );
    }
}
