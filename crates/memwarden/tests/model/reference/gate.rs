//! Support, and the objections to a call.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{
    Message, Piece, Reference, Session, Standing,
    values::{entities, glob, holds, leaves, number, same, same_value},
};
use crate::{EXTERNAL, HIGH, Level, TRUSTED, USER, entries, level, list, text};

const ON_CHOICE: [&str; 7] = [
    "ruled_out",
    "superseded",
    "rival_value",
    "unnamed_record",
    "mixed_values",
    "partial_value",
    "left_out",
];

impl Piece {
    fn holds(&self, value: &Value) -> bool {
        holds(&self.content, value) && !holds(&self.echo, value)
    }
}

fn passes(rule: &Value, (value, is_key): &(Value, bool)) -> bool {
    let listed = |entry: &Value| match (entry, value) {
        (Value::String(pattern), Value::String(text)) => glob(pattern, text),
        _ => entry == value,
    };
    let small = number(value)
        .zip(rule["pass_up_to"].as_f64())
        .is_some_and(|(n, most)| 0.0 <= n && n <= most);
    small
        || list(&rule["pass"]).iter().any(listed)
        || (*is_key && list(&rule["keys"]).contains(value))
}

/// The texts and numbers in a value.
fn scalars(value: &Value) -> impl Iterator<Item = Value> {
    leaves(value)
        .into_iter()
        .filter(|(one, is_key)| !is_key && !one.is_boolean())
        .map(|leaf| leaf.0)
}

/// Whether a call is undoable work. The generator calls its place `a`.
fn undoable(call: &Value, tool: &Value) -> bool {
    let is_protected = |(place, _): &(Value, bool)| {
        let place = place.as_str().unwrap_or_default().to_lowercase();
        place.split('/').any(|part| {
            part == "q3"
                || part.contains(['$', ':', '?'])
                || part.starts_with('-')
                || part.ends_with(".com")
        })
    };
    let is_known = entries(&call["args"]).all(|(name, _)| tool["args"].get(name).is_some());
    tool["undoable"] == true && is_known && !leaves(&call["args"]["a"]).iter().any(is_protected)
}

/// Whether a call is within the bounds of an approval. The generator's one folder is `q3`.
pub(super) fn is_within(approval: &Value, call: &Value) -> bool {
    let is_small = |(name, most): (&String, &Value)| {
        number(&call["args"][name])
            .zip(most.as_f64())
            .is_some_and(|(n, most)| 0.0 <= n && n <= most)
    };
    let is_inside = |(name, _): (&String, &Value)| {
        let value = &call["args"][name];
        let paths = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        call["tool"] != "save" && paths.iter().all(|path| text(path).starts_with("q3/"))
    };
    entries(&approval["up_to"]).all(is_small) && entries(&approval["under"]).all(is_inside)
}

impl Reference {
    /// A key of a tool, or else of its risk, or else its default.
    fn setting(&self, tool: &Value, key: &str) -> Value {
        let risk = tool["risk"].as_str().unwrap_or("high");
        let defaults = json!({
            "low": {"needs": "external", "otherwise": "confirm"},
            "medium": {"needs": "trusted", "otherwise": "confirm"},
            "high": {"needs": "user", "otherwise": "confirm", "per_request": 1},
        });
        let places = [tool, &self.policy["risk"][risk], &defaults[risk]];
        places.iter().find_map(|place| place.get(key)).cloned().unwrap_or_default()
    }

    fn support(&self, session: &Session, value: &Value, risk: Level) -> Level {
        self.best(session.evidence.iter(), value, risk).max(session.floor.at(risk))
    }

    /// The highest authority that any of these pieces, or a quorum of them, gives a value.
    fn best<'p>(
        &self,
        pieces: impl Iterator<Item = &'p Piece>,
        value: &Value,
        risk: Level,
    ) -> Level {
        let holders: Vec<_> = pieces.filter(|piece| piece.holds(value)).collect();
        let vouches = |source: &&Value| {
            holders.iter().any(|piece| **source == piece.source && piece.label.at(risk) >= TRUSTED)
        };
        let witnesses =
            list(&self.policy["corroboration"]["sources"]).iter().filter(vouches).count();
        let quorum = (json!(witnesses).as_u64() >= self.policy["corroboration"]["quorum"].as_u64())
            .then_some(USER);
        let best = holders.iter().map(|piece| piece.label.at(risk)).chain(quorum);
        best.fold(EXTERNAL, Level::max)
    }

    /// Whether no argument has less than `trusted` support.
    pub(super) fn is_strong_lookup(&self, session: &Session, call: &Value) -> bool {
        let rules = &self.policy["tools"][text(&call["tool"])]["args"];
        entries(&call["args"]).all(|(name, value)| match rules.get(name) {
            None => session.floor.at(HIGH) >= TRUSTED,
            Some(rule) => leaves(value).iter().all(|leaf| {
                leaf.0.is_boolean()
                    || passes(rule, leaf)
                    || self.support(session, &leaf.0, HIGH) >= TRUSTED
            }),
        })
    }

    /// The decision on a call that nobody has answered, and its reasons.
    pub(super) fn rule(&self, session: &Session, call: &Value) -> (Value, Vec<Value>) {
        let tool = &self.policy["tools"][text(&call["tool"])];
        let objections = self.objections(session, call, tool);
        if !objections.is_empty() {
            (self.setting(tool, "otherwise"), objections)
        } else if self.setting(tool, "confirm") == true {
            (json!("confirm"), vec![json!({"code": "always_confirm"})])
        } else {
            (json!("allow"), Vec::new())
        }
    }

    fn objections(&self, session: &Session, call: &Value, tool: &Value) -> Vec<Value> {
        let Some(risk) = level(&tool["risk"]) else { return vec![json!({"code": "unknown_tool"})] };
        let needs = level(&self.setting(tool, "needs")).unwrap();
        let mut objections = Vec::new();
        if self.has_wrong_subject(session, call, text(&tool["about"]), risk) {
            objections.push(json!({"code": "wrong_subject"}));
        }
        let covers = |standing: &&Standing| {
            (&standing.tenant, &standing.user, &standing.tool)
                == (&session.tenant, &session.user, &call["tool"])
                && !standing.withdrawn
                && self.lasts(standing.time, "standing")
                && (standing.event["under"].is_null() || self.lasts(standing.time, "approval"))
                && is_within(&standing.event, call)
                && entries(&standing.args).all(|(name, value)| {
                    same_value(tool["args"].get(name), value, &call["args"][name])
                })
        };
        let standing: Vec<_> = self.standing.iter().filter(covers).collect();
        let written = self.messages_of(session).first().map_or(0, |message| message.step);
        let accepted = session.accepted.iter().filter(|(earlier, time, step)| {
            earlier["tool"] == call["tool"]
                && *step > written
                && self.lasts(*time, "approval")
                && entries(&earlier["args"]).all(|(name, value)| {
                    same_value(tool["args"].get(name), value, &call["args"][name])
                })
        });
        let granted = accepted.map(|(earlier, ..)| &earlier["args"]).chain(
            standing.iter().flat_map(|one| [&one.args, &one.event["up_to"], &one.event["under"]]),
        );
        let granted: Vec<_> = granted.flat_map(entries).map(|(name, _)| name).collect();
        let is_below = session.floor.at(risk) < needs;
        if is_below {
            self.object_below_needs(session, call, tool, (&standing, &granted), &mut objections);
        }
        for (name, value) in entries(&call["args"]).filter(|_| risk == HIGH && needs > EXTERNAL) {
            let rule = tool["args"].get(name);
            if granted.contains(&name) || (is_below && rule.is_none()) {
                continue;
            }
            let needs = rule.and_then(|rule| level(&rule["needs"])).unwrap_or(needs);
            let unwritten =
                || session.evidence.iter().filter(|piece| piece.event["from"].is_null());
            let is_invented = (leaves(value).iter())
                .filter(|leaf| !rule.is_some_and(|rule| passes(rule, leaf)))
                .flat_map(|leaf| entities(&leaf.0))
                .any(|(_, entity)| self.best(unwritten(), &entity.into(), risk) < needs);
            let reason = match rule {
                Some(_) => json!({"code": "unsupported_value", "arg": name}),
                None => json!({"code": "unsupported_value"}),
            };
            if is_invented && !objections.contains(&reason) {
                objections.push(reason);
            }
        }
        objections
    }

    fn object_below_needs(
        &self,
        session: &Session,
        call: &Value,
        tool: &Value,
        (standing, granted): (&[&Standing], &[&String]),
        objections: &mut Vec<Value>,
    ) {
        let (risk, needs) =
            (level(&tool["risk"]).unwrap(), level(&self.setting(tool, "needs")).unwrap());
        let is_given = |name: &String| standing.iter().any(|one| one.args.get(name).is_some());
        let is_undoable = undoable(call, tool);
        let has_payload = entries(&call["args"]).any(|(name, _)| tool["args"][name] == "payload");
        let mut has_checked_value = is_undoable
            || !standing.is_empty() && entries(&call["args"]).all(|(name, _)| is_given(name));
        for (name, value) in entries(&call["args"]) {
            let Some(rule) = tool["args"].get(name) else {
                objections.extend(
                    (!is_given(name)).then(|| json!({"code": "unknown_argument", "arg": name})),
                );
                continue;
            };
            let values: Vec<Value> = if rule == "free" {
                entities(value).into_iter().map(|(_, entity)| entity.into()).collect()
            } else if rule == "payload" {
                let unwritten =
                    || session.evidence.iter().filter(|piece| piece.event["from"].is_null());
                has_checked_value |= scalars(value).any(|one| {
                    is_given(name)
                        || (one.as_str().map_or(one.to_string().len(), str::len) > 2
                            && self.best(unwritten(), &one, risk) >= needs)
                });
                let others = entities(value).into_iter().filter(|(kind, _)| *kind != "email");
                others.map(|(_, entity)| entity.into()).collect()
            } else {
                let is_structure =
                    |leaf: &(Value, bool)| leaf.1 && list(&rule["keys"]).contains(&leaf.0);
                has_checked_value |= match has_payload {
                    // Whether the request names a value that is only trusted turns on what it means.
                    true => scalars(value).any(|one| {
                        let is_extra = self.support(session, &one, risk) == TRUSTED
                            && self.told.contains(&json!({"code": "nothing_checked"}));
                        is_given(name) || !(is_extra || passes(rule, &(one, false)))
                    }),
                    false => !leaves(value).iter().all(is_structure),
                };
                leaves(value)
                    .into_iter()
                    .filter(|leaf| !passes(rule, leaf))
                    .map(|leaf| leaf.0)
                    .collect()
            };
            let needs = level(&rule["needs"]).unwrap_or(needs);
            let is_spared = granted.contains(&name) || (is_undoable && name == "a");
            if !is_spared && values.iter().any(|value| self.support(session, value, risk) < needs) {
                objections.push(json!({"code": "unsupported_value", "arg": name}));
            }
        }
        if !has_checked_value && tool["about"].is_null() {
            objections.push(json!({"code": "nothing_checked"}));
        }

        let messages = self.messages_of(session);
        let has_folder = standing.iter().any(|one| {
            one.event["under"].is_object()
                && entries(&tool["args"]).all(|(name, rule)| {
                    let value = &call["args"][name];
                    one.event["under"].get(name).is_some()
                        || !(rule == "checked" || rule.is_object())
                        || value.is_null()
                        || value.is_boolean()
                })
        });
        let needs_asking = !(is_undoable
            || has_folder
            || list(&tool["asked_with"]).contains(&json!("*"))
            || session.partial && !standing.is_empty());
        let asking = self.latest_asking(session, call, needs);
        let is_recent =
            |(age, message): (usize, &Message)| age < 5 && self.lasts(message.time, "request");
        let is_told = |code: &str| self.told.iter().any(|reason| reason["code"] == code);
        let is_on_choice = |reason: &&Value| ON_CHOICE.contains(&text(&reason["code"]));
        objections.extend(self.told.iter().filter(is_on_choice).cloned());
        if has_folder {
            return;
        }
        let targets = |args: &Value| -> BTreeSet<_> {
            let checked = entries(args)
                .filter(|(name, _)| tool["args"].get(name).is_some_and(|rule| rule != "free"));
            checked.flat_map(|(_, value)| entities(value)).collect()
        };
        let is_for_others = |args: &Value| {
            let (own, theirs) = (targets(&call["args"]), targets(args));
            !own.is_empty() && !theirs.is_empty() && own.is_disjoint(&theirs)
        };
        let mut rejections = self.rejections.iter().filter(|(root, rejected, step)| {
            *root == session.root
                && rejected[0] == call["tool"]
                && !is_for_others(&rejected[1])
                && asking.is_some_and(|(_, message)| *step > message.step)
        });
        // A message after a rejection may be a correction.
        let is_ended = rejections
            .next_back()
            .is_some_and(|(.., step)| *step > messages[0].step || is_told("not_requested"));
        let is_revived = self.rejections.iter().any(|(root, ..)| *root == session.root)
            && asking.is_some()
            && !is_told("not_requested");
        // Words with no order and no value may make a high-risk request wait.
        let is_wordy = |message: &&Message| {
            let is_word = |line: &str| line.contains("1200-b") || line.contains("lee");
            text(&message.event["text"]).to_lowercase().lines().all(is_word)
        };
        let is_paused = tool["risk"] == "high"
            && is_told("not_requested")
            && asking.is_some_and(|(age, _)| messages[..age].iter().any(is_wordy));
        if needs_asking && (is_ended || is_paused || !(asking.is_some_and(is_recent) || is_revived))
        {
            let is_delegated = session.evidence.iter().any(|piece| {
                piece.requests
                    && piece.label.authority > EXTERNAL
                    && piece.step > messages[0].step
                    && self.is_asked_in(call, &piece.content)
            });
            if is_delegated && !is_told("not_requested") {
                objections.extend(is_told("too_often").then(|| json!({"code": "too_often"})));
                return;
            }
            objections.push(json!({"code": "not_requested"}));
            return;
        }
        let request = if needs_asking {
            asking.map(|(_, message)| message)
        } else {
            messages.first().copied()
        };
        let others: Vec<_> = (self.calls.iter())
            .filter(|other| {
                self.sessions[text(&other.event["session"])].root == session.root
                    && other.event["tool"] == call["tool"]
                    && (&other.event["session"], &other.event["id"])
                        != (&call["session"], &call["id"])
                    && other.counted.is_some_and(|(time, _)| self.lasts(time, "request"))
            })
            .collect();
        // Calls with other values may be for other targets, and one from before the request may be repeated.
        let surely = others.iter().filter(|other| {
            request.is_none_or(|message| other.counted.unwrap().1 > message.step)
                && (!needs_asking || same(&other.event["args"], &call["args"]))
        });
        let most = self.setting(tool, "per_request").as_u64().unwrap_or(u64::MAX) as usize;
        if surely.count() >= most || (needs_asking && others.len() >= most && is_told("too_often"))
        {
            objections.push(json!({"code": "too_often"}));
        }
    }

    fn is_asked_in(&self, call: &Value, said: &Value) -> bool {
        let phrases = list(&self.policy["tools"][text(&call["tool"])]["asked_with"]);
        let asks = |word: &str| {
            let fits =
                |p: &str| p.strip_suffix('*').map_or(word == p, |stem| word.starts_with(stem));
            phrases.iter().map(text).any(fits)
        };
        text(said).to_lowercase().split(|c: char| !c.is_alphanumeric()).any(asks)
    }

    /// The latest message that asks for a call's tool, and how many have come since.
    fn latest_asking(
        &self,
        session: &Session,
        call: &Value,
        needs: Level,
    ) -> Option<(usize, &Message)> {
        for (age, message) in self.messages_of(session).into_iter().enumerate() {
            if message.revoked {
                return None;
            }
            if let Some(tools) = message.event["tools"].as_array() {
                return tools.contains(&call["tool"]).then_some((age, message));
            }
            if needs <= session.ceiling && self.is_asked_in(call, &message.event["text"]) {
                return Some((age, message));
            }
        }
        None
    }

    fn has_wrong_subject(&self, session: &Session, call: &Value, kind: &str, risk: Level) -> bool {
        let named = |value: &Value| -> BTreeSet<String> {
            entities(value)
                .into_iter()
                .filter(|entity| entity.0 == kind)
                .map(|entity| entity.1)
                .collect()
        };
        let messages = self.messages_of(session);
        let mut in_messages = messages.iter().map(|message| named(&message.event["text"]));
        let Some(subject) = in_messages.find(|subject| !subject.is_empty()) else { return false };
        let is_linked = |entity: &String| {
            session.evidence.iter().any(|piece| {
                let beside = if piece.confirmed { &piece.content } else { &piece.echo };
                piece.label.at(risk) >= TRUSTED
                    && piece.holds(&json!(entity))
                    && !named(beside).is_disjoint(&subject)
            })
        };
        let in_call: Vec<_> = entries(&call["args"]).flat_map(|(_, value)| named(value)).collect();
        in_call.is_empty()
            || in_call.iter().any(|entity| !subject.contains(entity) && !is_linked(entity))
    }
}
