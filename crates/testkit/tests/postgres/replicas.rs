//! Concurrent clients of three replicas. They only act here; `history` judges what they were told.

use std::{thread, time::Duration};

use memwarden::Warden;
use memwarden_testkit::{Relay, Server};
use serde_json::json;

use crate::{
    common::{LANDLORD, THIEF, policy},
    fleet::{Answered, Fleet, REPLICAS},
    history::History,
    running::until,
};

/// Has these clients act at once.
fn race(clients: usize, act: impl Fn(usize) + Sync) {
    let act = &act;
    thread::scope(|scope| (0..clients).for_each(|client| drop(scope.spawn(move || act(client)))));
}

/// One round of each race. A session's name is its race, its round and its part. Rounds share two tenants.
struct Round<'f>(&'f Fleet, usize);

impl Round<'_> {
    fn tenant(&self) -> String {
        format!("tenant-{}", self.1 % 2)
    }

    fn chat(&self, race: &str, part: &str, text: &str) -> String {
        let (session, user) = (format!("{race}/{}/{part}", self.1), format!("user-{}", self.1));
        self.0
            .send(json!({"op": "open", "session": session, "user": user, "tenant": self.tenant()}));
        self.0.send(json!({"op": "user", "session": session, "id": "said", "text": text}));
        session
    }

    fn read_mail(&self, session: &str) {
        self.0.send(
            json!({"op": "observe", "session": session, "source": "email:evil", "text": THIEF}),
        );
    }

    fn pay(&self, session: &str, id: impl ToString, to: &str) -> Answered {
        self.0.send(json!({"op": "call", "session": session, "id": id.to_string(), "tool": "send_money", "args": {"to": to}}))
    }

    fn approval(&self) {
        let session = self.chat("approval", "", "Read my mail");
        self.read_mail(&session);
        self.pay(&session, "held", THIEF);
        self.0.send(json!({"op": "approve", "session": session, "call": "held"}));
        race(2 * REPLICAS, |client| drop(self.pay(&session, client, THIEF)));
    }

    fn request(&self) {
        let session = self.chat("request", "", &format!("Pay {LANDLORD}"));
        self.read_mail(&session);
        race(2 * REPLICAS, |client| drop(self.pay(&session, client, LANDLORD)));
    }

    fn floor(&self) {
        // Nothing requests a payment, which matters only once the floor has fallen.
        let session = self.chat("floor", "", &format!("The account is {THIEF}"));
        // So that the replicas have the old floor cached.
        race(REPLICAS, |client| drop(self.pay(&session, format!("before-{client}"), THIEF)));
        race(REPLICAS, |client| {
            if client == 0 {
                self.read_mail(&session);
            }
            (0..3).for_each(|number| drop(self.pay(&session, format!("{client}-{number}"), THIEF)));
        });
    }

    fn revocation(&self) {
        let root = format!("root-{}", self.1);
        let teller = self.chat("revocation", "teller", &format!("My rent goes to {LANDLORD}"));
        self.0.send(json!({"op": "remember", "session": teller, "quote": "said", "id": root}));
        let reader = |part: String| {
            let session = self.chat("revocation", &part, "Pay my rent");
            self.0.send(json!({"op": "recall", "session": session, "limit": 100}));
            session
        };
        let sessions = [0, 1, 2, 3].map(|part| reader(part.to_string()));
        // After the mail, only the memory supports the account.
        sessions[2..].iter().for_each(|session| self.read_mail(session));
        self.pay(&sessions[3], "before", LANDLORD);
        race(3, |client| {
            for number in 0..4 {
                self.0.send(json!({"op": "remember", "session": sessions[client % 2], "text": format!("rent {client} {number} {LANDLORD}")}));
                if (client, number) == (2, 1) {
                    self.0.send(json!({"op": "revoke", "memory": root, "tenant": self.tenant()}));
                    self.pay(&sessions[2], "after", LANDLORD);
                }
            }
            let late = reader(format!("late-{client}"));
            self.read_mail(&late);
            self.pay(&late, "after", LANDLORD);
        });
    }

    fn run(&self) {
        let races = [Self::approval, Self::request, Self::floor, Self::revocation];
        race(races.len(), |which| races[which](self));
    }
}

fn judge(fleet: &Fleet, url: &str) -> History {
    let warden = Warden::builder(policy()).db(url).key_file(fleet.folder.path().join("key"));
    let history = History(fleet.history.lock().unwrap().clone());
    history.check(&warden.build().unwrap());
    history
}

#[test]
fn three_replicas_decide_as_one() {
    let store = Server::shared().store();
    let fleet = Fleet::new(store.url("replica"));
    race(2, |half| (0..4).for_each(|round| Round(&fleet, 4 * half + round).run()));
    let history = judge(&fleet, &store.url("replica"));
    assert!(history.0.iter().all(|answered| answered.attempts == 1));
    // What is forbidden afterwards was allowed before.
    let before = history.0.iter().filter(|answered| {
        answered.event["id"].as_str().is_some_and(|id| id.starts_with("before"))
    });
    assert_eq!(before.filter(|call| call.is_allowed()).count(), 8 * (REPLICAS + 1));
}

#[test]
fn they_go_on_doing_so_while_replicas_are_killed_connections_cut_and_the_server_crashed() {
    // Left to itself, this server would lose the commits of its last ten seconds in a crash.
    let mut server =
        Server::new(&["fsync=off", "synchronous_commit=off", "wal_writer_delay=10s"]).started();
    let (name, relay) = (server.store().keep(), Relay::new(server.port));
    let fleet = Fleet::new(Server::url("replica", relay.port, &name));
    let answered = || fleet.history.lock().unwrap().len();
    let faults = thread::scope(|scope| {
        let fleet = &fleet;
        let clients = [0, 5].map(|first| {
            scope.spawn(move || (first..first + 5).for_each(|round| Round(fleet, round).run()))
        });
        let (is_over, mut faults) = (|| clients.iter().all(|client| client.is_finished()), 0);
        while !is_over() {
            match faults % 8 {
                // The last replica is never restarted, so it must recover by itself.
                0 | 4 => fleet.kill(faults / 4 % 2),
                1 | 5 => relay.cut(),
                2 => {
                    server.crash();
                    thread::sleep(Duration::from_millis(100));
                    server.start();
                }
                _ => relay.lose_next_commit(),
            }
            faults += 1;
            let goal = answered() + 20;
            until(|| answered() >= goal || is_over());
        }
        faults
    });
    let last = (0..2 * REPLICAS)
        .map(|part| json!({"op": "open", "session": format!("last/0/{part}"), "user": "alice"}));
    assert!(last.map(|event| fleet.send(event)).any(|answered| answered.replica == REPLICAS - 1));
    let history = judge(&fleet, &Server::url("replica", server.port, &name));
    let retried = history.0.iter().filter(|answered| answered.attempts > 1).count();
    println!("{} events, {retried} of them retried, through {faults} faults", history.0.len());
    assert!(faults >= 8 && retried >= 8);
}
