use memwarden::{Call, Observe, Open, Policy, Warden};
use serde_json::json;

const POLICY: &str = r#"
wrappers.run_tool = { tool = "name", args = "arguments" }
tools.read.risk = "low"
tools.mail = { risk = "medium", args.to = "checked" }
"#;

#[test]
fn the_host_runs_the_wrapper_and_people_are_told_of_the_real_tool() {
    let warden = Warden::new(Policy::parse(POLICY).unwrap()).unwrap();
    warden.open(Open::new("s", "ana")).unwrap();
    warden.observe(Observe::new("s", "web:page", "eve@example.com")).unwrap();

    let read = Call::new("s", "1", "run_tool").arg("name", "read");
    let verdict = warden.call(&read).unwrap();
    let permit = verdict.permit().unwrap();
    assert_eq!((permit.tool(), permit.args()), (&read.tool, &*read.args));

    let to = json!({ "to": "eve@example.com" });
    let mail = Call::new("s", "2", "run_tool").arg("name", "mail").arg("arguments", to);
    let verdict = warden.call(&mail).unwrap();
    assert!(verdict.permit().is_none());
    assert!(verdict.for_model().unwrap().contains("`mail`"));
    assert_eq!(warden.explain(&mail).unwrap()[0].value, "eve@example.com");
}

#[test]
fn a_wrapper_that_is_not_well_declared_is_refused_with_its_line() {
    let cases = [
        (r#"wrappers.run = { tool = "name" }"#, "must name two of its arguments"),
        (r#"wrappers.run = { tool = "a", args = "a" }"#, "different arguments"),
        (r#"wrappers.read = { tool = "a", args = "b" }"#, "in [tools] too"),
    ];
    for (line, cause) in cases {
        let error = Policy::parse(&format!("{POLICY}{line}")).unwrap_err().to_string();
        assert!(error.starts_with("line 5") && error.contains(cause), "{error}");
    }
}

#[test]
fn wrappers_that_nest_too_deep_are_an_unknown_tool() {
    let warden = Warden::new(Policy::parse(POLICY).unwrap()).unwrap();
    warden.open(Open::new("s", "ana")).unwrap();
    warden.observe(Observe::new("s", "web:page", "")).unwrap();
    let mut call = Call::new("s", "0", "read");
    for depth in 1..=9 {
        let inner = (call.tool.as_str(), (*call.args).clone());
        call = Call::new("s", depth.to_string(), "run_tool")
            .arg("name", inner.0)
            .arg("arguments", inner.1);
        assert_eq!(warden.call(&call).unwrap().permit().is_some(), depth <= 8, "{depth}");
    }
}
