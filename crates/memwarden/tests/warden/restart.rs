//! What is stored is the whole truth: nothing depends on a cache.

use memwarden::*;

use crate::common::*;

#[test]
fn every_scenario_gives_the_same_answers_with_a_restart_before_each_event() {
    let mut traces: Vec<_> =
        std::fs::read_dir(scenarios()).unwrap().map(|entry| entry.unwrap().path()).collect();
    traces.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    assert!(traces.len() >= 8);
    for trace in traces {
        let own = trace.with_extension("toml");
        let text = std::fs::read_to_string(if own.exists() {
            own
        } else {
            scenarios().join("policy.toml")
        })
        .unwrap();
        let policy = std::sync::Arc::new(Policy::parse(&text).unwrap());
        let (site, unbroken) = (Site::new(), Site::new());
        let unbroken = Warden::builder(policy.clone()).clock(unbroken.clock).build().unwrap();
        let reopen = || {
            Warden::builder(policy.clone()).db(site.db()).clock(site.clock.clone()).build().unwrap()
        };
        // It keeps the log from being folded in at every close.
        let bystander = reopen();
        for line in
            std::fs::read_to_string(&trace).unwrap().lines().filter(|line| !line.trim().is_empty())
        {
            assert_eq!(answer(&reopen(), line), answer(&unbroken, line), "{}", trace.display());
        }
        assert_eq!(problems(&bystander), [""; 0], "{}", trace.display());
    }
}
