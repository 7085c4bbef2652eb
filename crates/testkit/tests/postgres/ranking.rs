//! Both stores rank alike.

use memwarden::*;

use crate::common::*;

const WORDS: [&str; 22] = [
    "rent",
    "Landlord",
    "tea",
    "gate",
    "code",
    "flight",
    "the",
    "the",
    "a",
    "Zürich",
    "4711",
    "房租",
    "每月房租是三千元",
    "房东的账户",
    "喜欢绿茶",
    "東京タワー",
    "flights",
    "die Katzen sind",
    "Katze",
    "茶",
    "도서관에서",
    "ซื้อมะม่วง",
];

/// Texts and vectors at random, in several tenants and with each authority, then recalls of them.
fn answers(warden: &Warden) -> Vec<Vec<Recollection>> {
    let mut random = fastrand::Rng::with_seed(9);
    let mut draw = |most| {
        let words: Vec<_> =
            (0..random.usize(1..=most)).map(|_| random.choice(WORDS).unwrap()).collect();
        (words.join(" "), (0..8).map(|_| random.f32() - 0.5).collect::<Vec<_>>())
    };
    let people = [("a", "alice"), ("a", "office"), ("b", "alice")];
    for (tenant, user) in people {
        let session = format!("{tenant}-{user}");
        warden.open(Open::new(&*session, user).tenant(tenant)).unwrap();
        for number in 0..40 {
            if number == 20 {
                warden.observe(Observe::new(&*session, "web:news.example", "news")).unwrap();
            }
            let ((text, vector), scope) = (draw(9), [Scope::Private, Scope::Shared][number % 2]);
            let memory = Remember::text(&*session, text).id(format!("{user}-{number}"));
            warden.remember(memory.scope(scope).vector(vector)).unwrap();
        }
    }
    warden.revoke(Revoke::new(Target::Memory("alice-3".into())).tenant("a")).unwrap();
    let recall = |number: usize| {
        let (session, (tenant, user), (query, vector)) =
            (format!("reader-{number}"), people[number % 3], draw(3));
        warden.open(Open::new(&*session, user).tenant(tenant)).unwrap();
        warden
            .recall(Recall::new(session).query(query).vector(vector).limit(1 + number % 9))
            .unwrap()
    };
    (0..24).map(recall).collect()
}

#[test]
fn every_ranker_gives_the_same_memories_in_the_same_order_as_on_sqlite() {
    for ranker in ["bm25", "levenshtein", "vector", "hybrid"] {
        let policy = || Policy::parse(&format!("{POLICY}\n[recall]\nranker = '{ranker}'")).unwrap();
        let site = Site::new();
        let expected =
            answers(&Warden::builder(policy()).clock(site.clock.clone()).build().unwrap());
        assert!(expected.iter().flatten().count() > 90, "{ranker}");
        assert_eq!(answers(&site.builder(policy()).build().unwrap()), expected, "{ranker}");
    }
}

#[test]
fn better_matches_of_other_people_take_no_place_in_chinese_either() {
    let site = Site::new();
    let warden = site.open();
    tell(&warden, "alice", "hers", "我每个月五号把房租转给王先生");
    tell(&warden, "alice", "tea", "我喜欢绿茶");
    chat(&warden, "flood", "mallory", "hello");
    warden.open(Open::new("elsewhere", "alice").tenant("acme")).unwrap();
    for number in 0..100 {
        warden
            .remember(
                Remember::text(["flood", "elsewhere"][number % 2], "房租多少")
                    .id(number.to_string()),
            )
            .unwrap();
    }
    assert_eq!(recalled_ids(&warden, "alice", "房租多少"), ["hers"]);
}
