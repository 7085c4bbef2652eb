//! Listing and searching memories as an operator.

use std::time::Duration;

use memwarden::*;
use serde_json::json;

use crate::common::*;

fn stocked() -> (Site, Warden) {
    let site = Site::new();
    let warden = site.open();
    launder(&warden);
    tell(&warden, "bob", "bobs", "My Rent is cheap");
    let topic = json!({"topic": "home", "floor": 3}).as_object().unwrap().clone();
    let brief = Remember::text("telling-bobs", "rent offer")
        .id("brief")
        .scope(Scope::Shared)
        .metadata(topic);
    warden.remember(brief.expires(warden.now().after(Duration::from_secs(60)))).unwrap();
    warden.open(Open::new("elsewhere", "bob").tenant("acme")).unwrap();
    warden.remember(Remember::text("elsewhere", "office rent").id("acmes")).unwrap();
    (site, warden)
}

fn ids(memories: &[Memory]) -> String {
    memories.iter().map(|memory| memory.id.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn memories_are_filtered_and_paged() {
    let (site, warden) = stocked();
    let list = |query: MemoryQuery| {
        let (mut query, mut all) = (query.limit(2), Vec::new());
        loop {
            let page = warden.memories(&query).unwrap();
            all.extend(page.items);
            let Some(next) = page.next else { return ids(&all) };
            query = query.after(next);
        }
    };
    let query = MemoryQuery::default;
    assert_eq!(list(query()), "summary tidied bobs brief acmes");
    assert_eq!(list(query().tenant("default").newest_first(true)), "brief bobs tidied summary");
    assert_eq!(list(query().tenant("default").author("bob")), "bobs brief");
    assert_eq!(list(query().authority(Authority::External)), "summary tidied");
    assert_eq!(list(query().source("us*")) + "," + &list(query().source("user")), "bobs,bobs");
    assert_eq!(list(query().contains("MY RENT")), "bobs");
    assert_eq!(list(query().scope(Scope::Shared)), "brief");
    assert_eq!(
        list(query().metadata(json!({"topic": "home", "floor": 3.0}).as_object().unwrap().clone())),
        "brief"
    );

    site.clock.advance(Duration::from_secs(60));
    warden.revoke(Revoke::new(Target::Memory("tidied".into()))).unwrap();
    warden.erase(&Erase::memory("bobs")).unwrap();
    let states =
        [MemoryState::Live, MemoryState::Withdrawn, MemoryState::Expired, MemoryState::Erased];
    assert_eq!(
        states.map(|state| list(query().state(state))),
        ["summary acmes", "tidied", "brief", "bobs"]
    );
}

#[test]
fn an_operator_searches_every_user_of_one_tenant_and_a_preview_only_what_one_may_recall() {
    let (_site, warden) = stocked();
    assert_eq!(
        ids(&warden.search("cheap rent", &MemoryQuery::default().limit(2)).unwrap()),
        "bobs brief"
    );
    assert_eq!(
        ids(&warden.search("rent", &MemoryQuery::default().author("alice")).unwrap()),
        "summary tidied"
    );
    assert_eq!(
        ids(&warden.search("rent", &MemoryQuery::default().tenant("acme")).unwrap()),
        "acmes"
    );
    let preview =
        warden.preview_recall("default", "alice", &Recall::new("").query("cheap rent")).unwrap();
    assert_eq!(
        preview.iter().map(|memory| memory.id.as_str()).collect::<Vec<_>>(),
        ["summary", "tidied"]
    );
}
