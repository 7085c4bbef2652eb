//! A client's forms: what they offer, and what their answers do.

use std::sync::Arc;

use memwarden::{Approve, Grant, Memory, Question, Reject, Result, Warden};
use rmcp::model::ElicitRequest;
use serde_json::json;

use crate::{
    exchange::Caller,
    sessions::Sessions,
    wording::{describe_all, shown},
};

/// How much of one value a form shows.
pub const FORM_CHARS: usize = 2000;
const FOLDER: &str = "in_folder";
const SUM: &str = "up_to_sum";

/// A checkbox's key and title.
type Checkbox = (String, String);

pub enum Answer {
    /// With the keys of the boxes that were ticked.
    Yes(Vec<String>),
    No,
}

impl Answer {
    fn has(&self, key: &str) -> bool {
        matches!(self, Self::Yes(ticked) if ticked.iter().any(|own| own == key))
    }

    /// Whether it is a yes to the entry at this place of a list.
    fn covers(&self, at: usize) -> bool {
        matches!(self, Self::Yes(_)) && !self.has(&except(at))
    }
}

fn with(arg: &str) -> String {
    format!("with_{arg}")
}

/// Clients show a form's fields in the order of their keys.
fn except(at: usize) -> String {
    format!("except_{:02}", at + 1)
}

fn exceptions(count: usize, what: &str) -> Vec<Checkbox> {
    let places = (0..count).filter(|_| count > 1);
    places.map(|at| (except(at), format!("But not {what} {}", at + 1))).collect()
}

/// Asks about the calls of one question, and records the answer.
pub async fn put(
    sessions: &Arc<Sessions>,
    questions: Vec<Question>,
    caller: &Caller,
) -> Result<()> {
    let described = sessions.blocking(move |sessions| {
        Ok((describe_all(&sessions.warden, &questions, FORM_CHARS), questions))
    });
    let (message, questions) = described.await?;
    // A box is for every call that is allowed, so each must offer its grant.
    let mut grants = questions.first().map(|first| first.grants.clone()).unwrap_or_default();
    grants.retain(|grant| questions.iter().all(|question| question.grants.contains(grant)));
    let (yes, whose) = match questions.len() {
        1 => ("Allow this call".into(), "this"),
        count => (format!("Allow these {count} calls"), "each allowed"),
    };
    let mut boxes = exceptions(questions.len(), "call");
    boxes.extend(grants.iter().flat_map(|grant| offer(grant, whose)));
    let Some(answer) = ask(caller, message, &yes, &boxes).await else { return Ok(()) };
    let recorded = sessions.blocking(move |s| record(&s.warden, &questions, &grants, &answer));
    offer_to_withdraw(sessions, recorded.await?, caller).await
}

fn offer(Grant { always, up_to, under, .. }: &Grant, whose: &str) -> Vec<Checkbox> {
    if let Some(folder) = under.values().next() {
        let folder = shown(&folder.to_string(), 400);
        vec![(FOLDER.into(), format!("For now, also anything else in {folder}"))]
    } else if up_to.is_empty() {
        let title = |arg: &str| format!("From now on too, with {whose} {}", shown(arg, 80));
        always.iter().take(10).map(|arg| (with(arg), title(arg))).collect()
    } else {
        let args = shown(&always.join(" and "), 80);
        vec![(SUM.into(), format!("From now on too, up to this sum, with {whose} {args}"))]
    }
}

/// Gives the memories behind the calls that were rejected.
fn record(
    warden: &Warden,
    questions: &[Question],
    grants: &[Grant],
    answer: &Answer,
) -> Result<Vec<Memory>> {
    let (allowed, rejected): (Vec<_>, Vec<_>) =
        questions.iter().enumerate().partition(|(at, _)| answer.covers(*at));
    let mut behind = Vec::<Memory>::new();
    // A rejection ends the answers that last for the request, so it must not follow them.
    for (_, question) in rejected {
        let reject = Reject::new(&question.session, &question.call);
        // A failure to explain must not stand in the way of a no.
        for id in warden.memories_behind(&reject).unwrap_or_default() {
            if behind.iter().all(|memory| memory.id != id) {
                behind.extend(warden.memory(&question.tenant, id));
            }
        }
        unless_fault(warden.reject(reject))?;
    }
    // An answer leaves one approval, so the widest that was ticked counts.
    let bounded = grants.iter().rfind(|grant| {
        (!grant.under.is_empty() && answer.has(FOLDER))
            || (!grant.up_to.is_empty() && answer.has(SUM))
    });
    for (number, (_, question)) in allowed.into_iter().enumerate() {
        let always: Vec<_> = question.args.keys().filter(|arg| answer.has(&with(arg))).collect();
        let approve = Approve::new(&question.session, &question.call);
        unless_fault(warden.approve(match bounded {
            Some(folder) if number > 0 && !folder.under.is_empty() => approve,
            Some(grant) => approve.grant(grant.clone()),
            None if always.is_empty() => approve,
            None => approve.always(always),
        }))?;
    }
    Ok(behind)
}

async fn offer_to_withdraw(
    sessions: &Arc<Sessions>,
    memories: Vec<Memory>,
    caller: &Caller,
) -> Result<()> {
    if memories.is_empty() {
        return Ok(());
    }
    let mut message = String::from("What you rejected came from the agent's memory.");
    for (number, memory) in (1..).zip(&memories) {
        message += &format!("\n  Memory {number} says: {}", shown(&memory.text, FORM_CHARS));
    }
    let boxes = exceptions(memories.len(), "memory");
    let yes = "Withdraw this from its memory, copies included";
    let Some(answer) = ask(caller, message, yes, &boxes).await else { return Ok(()) };
    let withdrawn = sessions.blocking(move |Sessions { warden, tenant, .. }| {
        let mut chosen = memories.iter().enumerate().filter(|(at, _)| answer.covers(*at));
        chosen.try_for_each(|(_, one)| unless_fault(warden.withdraw_memory(tenant, &one.id)))
    });
    withdrawn.await
}

/// It may have been done elsewhere, or the question may have lapsed.
fn unless_fault<T>(recorded: Result<T>) -> Result<()> {
    recorded.map(drop).or_else(|error| if error.is_fault() { Err(error) } else { Ok(()) })
}

/// Shows the user a form. A form that is dismissed, or comes back without a yes or a no, is no answer.
pub async fn ask(
    caller: &Caller,
    message: String,
    yes: &str,
    boxes: &[Checkbox],
) -> Option<Answer> {
    let checkbox = |title: String| json!({ "type": "boolean", "title": title, "default": false });
    let mut fields = serde_json::Map::from_iter([("approve".into(), checkbox(yes.into()))]);
    fields.extend(boxes.iter().map(|(key, title)| (key.clone(), checkbox(title.clone()))));
    let schema = json!({ "type": "object", "properties": fields, "required": ["approve"] });
    let message = format!("memwarden: {message}");
    let form = json!({ "mode": "form", "message": message, "requestedSchema": schema });
    let request = ElicitRequest::new(serde_json::from_value(form).ok()?);
    let answer = caller.ask_one(request.into()).await.ok()?;
    let field = |name: &str| answer.get("content")?.get(name).filter(|value| !value.is_null());
    match (answer.get("action")?.as_str()?, field("approve").and_then(|yes| yes.as_bool())) {
        ("accept", Some(true)) => {
            let mut ticked = Vec::new();
            for (key, _) in boxes {
                // A box that cannot be read may have been an exception.
                if field(key).map_or(Some(false), |value| value.as_bool())? {
                    ticked.push(key.clone());
                }
            }
            Some(Answer::Yes(ticked))
        }
        ("accept", Some(false)) | ("decline", _) => Some(Answer::No),
        _ => None,
    }
}
