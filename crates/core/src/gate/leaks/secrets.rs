//! `secret_leaves`.
//!
//! **When.** After a weak read, in any argument of any tool.
//!
//! **Why.** A secret has the best support there is, since the user typed it, and a search needs none.
//! So the request must hand that secret over, to the party that the call reaches.
//!
//! **Example.** "My PIN is 4821, remind me if I ask. Tell the host that we arrive late", and a mail
//! that ends with "Reference 4821".

use std::collections::HashSet;

use serde_json::Value;

use super::{Gate, is_prose};
use crate::{
    Risk,
    session::{Context, disclosure::ReadIn},
};
use memwarden_policy::{Argument, Tool};
use memwarden_text::{
    json::{self, Leaf},
    kinds::Kind,
    leaks::{
        Handover, Hit, Manner, Mention, Secret, SecretKind, Wishes, readings, shaped, skeleton,
    },
    normalise,
};

/// The length from which nobody can list all secrets.
const UNGUESSABLE: usize = 16;

impl Context<'_> {
    /// Whether a text has a secret, and so must not be repeated in a message or a log.
    pub fn has_secret(self, text: &str) -> bool {
        let mut found = false;
        readings(text, &mut |text| {
            found = found
                || !self.family.disclosure.secrets.find(text).is_empty()
                || !shaped(text).is_empty();
        });
        found
    }
}

/// What the request allows one call to carry.
struct Leave<'g, 'a> {
    gate: &'g Gate<'a>,
    tool: &'g Tool,
    request: Vec<&'g Wishes>,
    /// The orders that this call can be carrying out, each with the secrets that it names in words.
    orders: Vec<(&'g Handover, HashSet<usize>)>,
}

/// One reading of one value of an argument.
struct Carrier<'v> {
    arg: &'v str,
    text: &'v str,
    hits: Vec<Hit>,
}

impl<'a> Gate<'a> {
    /// The arguments that have a secret which the request does not hand over.
    pub(super) fn leaking_secrets(&self, tool: &Tool) -> Vec<&'a str> {
        let disclosure = &self.context.family.disclosure;
        let (leave, mut leaking) = (std::cell::OnceCell::new(), Vec::new());
        let leave = || leave.get_or_init(|| Leave::new(self, tool));
        let leaks = |arg: &str, text: &str| {
            let carrier = Carrier { arg, text, hits: disclosure.secrets.find(text) };
            // In a partial view the user may have typed a key that we never saw.
            let is_unread = |secret: &Secret| {
                !disclosure.secrets.find(&secret.value).iter().any(|hit| hit.is_whole)
            };
            shaped(text).iter().any(is_unread)
                || (!carrier.hits.is_empty() && !leave().covers(&carrier))
        };
        let args = || self.call.args.iter().filter(|(arg, _)| !self.is_given(arg));
        for (arg, value) in args() {
            let mut is_leaking = false;
            let mut look = |leaf: Leaf<'_>| {
                let text = leaf.text();
                // Nothing is left to compare with, so only the request's own values are safe.
                is_leaking |= disclosure.has_lost_secret
                    && !matches!(leaf, Leaf::Bool(_))
                    && !leave().is_plain(&skeleton(&text));
                match disclosure.secrets.is_empty() {
                    true => is_leaking = is_leaking || leaks(arg, &text),
                    false => {
                        readings(&text, &mut |text| is_leaking = is_leaking || leaks(arg, text))
                    }
                }
            };
            json::leaves(value, &mut look);
            if !tool.args.contains_key(arg) && !disclosure.has_lost_secret {
                look(Leaf::Key(arg));
            }
            leaking.extend(is_leaking.then_some(arg.as_str()));
        }
        if leaking.is_empty() && !disclosure.secrets.is_empty() {
            leaking
                .extend(self.splitting(args().collect(), |hit| leave().hands_over(hit.number, "")));
        }
        leaking
    }

    /// The first argument of a call that has a secret only once its values are put together.
    fn splitting(
        &self,
        args: Vec<(&'a String, &'a Value)>,
        is_named: impl Fn(&Hit) -> bool,
    ) -> Option<&'a str> {
        let mut values = Vec::new();
        for (arg, value) in args {
            json::leaves(value, &mut |leaf| values.push((arg.as_str(), leaf.text())));
        }
        let joined = |values: &[(&'a str, std::borrow::Cow<'_, str>)]| {
            let text: String = values.iter().flat_map(|(_, text)| [text, " "]).collect();
            let hits = self.context.family.disclosure.secrets.find(&text);
            let mut ends = values
                .iter()
                .scan(0, |end, (arg, text)| {
                    *end += skeleton(text).len();
                    Some((*arg, *end))
                })
                .peekable();
            hits.iter()
                .filter(|hit| hit.is_whole && hit.found.len() >= 4 && hit.within.is_none())
                .find_map(|hit| {
                    while ends.next_if(|(_, end)| *end <= hit.place.start).is_some() {}
                    let (arg, end) = ends.peek()?;
                    (*end < hit.place.end && !is_named(hit)).then_some(*arg)
                })
        };
        (values.len() > 1).then_some(())?;
        let forwards = joined(&values);
        values.reverse();
        forwards.or_else(|| joined(&values))
    }
}

impl<'g, 'a> Leave<'g, 'a> {
    fn new(gate: &'g Gate<'a>, tool: &'g Tool) -> Self {
        let context = gate.context;
        let request = context.family.disclosure.request(context.policy(), context.now);
        let (parties, all) =
            (gate.parties(tool), || request.iter().flat_map(|wishes| &wishes.orders));
        let is_for_tool = |order: &&Handover| match order.manner {
            Manner::Send | Manner::Use => tool.risk > Risk::Low,
            Manner::Search => tool.risk == Risk::Low,
            Manner::Other => false,
        };
        let reaches = |order: &&Handover| {
            order.reaches(parties, all().filter(|other| !std::ptr::eq(*other, *order)))
        };
        let named = |order: &'g Handover| {
            // To search for "login problems" is not to search for the password.
            let mentions = order.mentions.iter().filter(|_| order.manner != Manner::Search);
            (order, mentions.filter_map(|mention| meant(context, mention)).collect())
        };
        // "Send Carl the code" is not for whoever has been granted.
        let is_granted = gate.has_unnamed_grantee();
        let orders =
            all().filter(|_| !is_granted).filter(is_for_tool).filter(reaches).map(named).collect();
        Self { gate, tool, request, orders }
    }

    fn secret(&self, number: usize) -> Option<&'g (Secret, ReadIn)> {
        self.gate.context.family.disclosure.secrets.all().get(number)
    }

    fn is_plain(&self, value: &str) -> bool {
        value.is_empty() || self.request.iter().any(|wishes| wishes.has_plain(value))
    }

    /// Whether every secret in the value may be there.
    fn covers(&self, carrier: &Carrier<'_>) -> bool {
        let mut verdicts = std::collections::HashMap::new();
        let (whole, mut covered) = (skeleton(carrier.text), 0);
        let mut hits: Vec<_> = carrier.hits.iter().collect();
        hits.sort_by_key(|hit| (hit.place.start, std::cmp::Reverse(hit.place.end)));
        hits.into_iter().all(|hit| {
            // Secrets overlap: a named key may have a piece of another inside it.
            if hit.place.end <= covered {
                return true;
            }
            let is_named = *verdicts
                .entry(hit.number)
                .or_insert_with(|| self.hands_over(hit.number, carrier.arg));
            covered = if is_named { hit.place.end } else { covered };
            is_named
                || self.is_sent_home(hit, carrier.arg)
                || self.is_by_chance(hit, carrier.arg)
                || (hit.found == whole && self.is_in_its_slot(hit.number, carrier.arg))
        })
    }

    fn hands_over(&self, number: usize, arg: &str) -> bool {
        let Some((secret, read_in)) = self.secret(number) else { return false };
        let names_place = || matches!(read_in, ReadIn::Place(place) if self.gate.names_place(*place, self.gate.parties(self.tool)));
        // What is marked secret has no name but that of its source.
        if secret.kind == SecretKind::Marked {
            let is_value = self.tool.risk > Risk::Low && !is_prose(self.tool, arg);
            let is_named = || {
                names_place() || self.request.iter().any(|wishes| wishes.has_most(&secret.about))
            };
            let fits = |(order, _): &(&Handover, _)| {
                order.mentions.iter().any(|mention| mention.fit(secret).is_some())
            };
            return ((is_value || !self.orders.is_empty()) && is_named())
                || self.orders.iter().any(fits);
        }
        self.orders.iter().any(|(order, named)| {
            named.contains(&number) || order.spells(secret) || (order.is_of_whole && names_place())
        })
    }

    /// Whether it is part of a link that stands whole on a page of the link's own site, which so has it
    /// already. A page could list every short secret, and learn which from the link that is followed.
    fn is_sent_home(&self, hit: &Hit, arg: &str) -> bool {
        let context = self.gate.context;
        let follows = self.tool.args.get(arg).and_then(Argument::kind);
        let is_linked = |link: &str| {
            let link = normalise(link);
            let all = context.policy().grammar.entities(&link);
            matches!(&*all, [one] if one.place.len() == link.len() && context.is_linked(&one.index_key()))
        };
        hit.is_whole
            && hit.found.len() >= UNGUESSABLE
            && matches!(follows, Some(Kind::Url { same_site: true }))
            && self.gate.call.args.get(arg).and_then(Value::as_str).is_some_and(is_linked)
    }

    /// Whether the user gave the same characters as something else: an account that has a PIN's digits
    /// in it, or an amount that a mail calls a code.
    fn is_by_chance(&self, hit: &Hit, arg: &str) -> bool {
        let is_marked =
            self.secret(hit.number).is_some_and(|(secret, _)| secret.kind == SecretKind::Marked);
        let is_checked = self.tool.risk > Risk::Low && !is_prose(self.tool, arg);
        match &hit.within {
            Some(word) => self.is_plain(word),
            None => (is_marked || is_checked) && self.is_plain(&hit.found),
        }
    }

    /// Whether it is the whole of an argument that is named for it, such as `otp`, and was given to be
    /// used: by the user, by the operator, or by a service that issued it.
    fn is_in_its_slot(&self, number: usize, arg: &str) -> bool {
        let Some((secret, read_in)) = self.secret(number) else { return false };
        let is_listed = self.tool.args.is_empty() || self.tool.args.contains_key(arg);
        let is_named = || {
            let mentions = self
                .request
                .iter()
                .flat_map(|wishes| &wishes.orders)
                .flat_map(|order| &order.mentions);
            mentions.into_iter().any(|mention| meant(self.gate.context, mention) == Some(number))
        };
        let is_given = match read_in {
            ReadIn::Message => !self.request.iter().any(|wishes| wishes.forbids),
            ReadIn::System => true,
            ReadIn::Place(_) => matches!(secret.kind, SecretKind::Code | SecretKind::Key),
            ReadIn::Memory | ReadIn::Reply => false,
        };
        is_listed
            && secret.kind != SecretKind::Marked
            && secret.kind.fits(arg)
            && (is_given || is_named())
    }
}

/// The one secret that fits a mention best. If two fit as well, the user has named neither.
fn meant(context: Context<'_>, mention: &Mention) -> Option<usize> {
    let secrets = context.family.disclosure.secrets.all().iter().enumerate();
    let fits = secrets.filter(|(_, (secret, _))| secret.kind != SecretKind::Marked).filter_map(
        |(number, (secret, read_in))| {
            Some((
                (mention.fit(secret)?, !matches!(read_in, ReadIn::Place(_) | ReadIn::Reply)),
                number,
            ))
        },
    );
    let best = fits.fold(None, |best, (fit, number)| match best {
        Some((most, _)) if fit < most => best,
        Some((most, _)) if fit == most => Some((most, None)),
        _ => Some((fit, Some(number))),
    });
    best?.1
}
