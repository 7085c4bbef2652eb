//! Records as conversations. A log of requests repeats the history in each, and that is one conversation.

use serde_json::{Value, json};

use super::{
    dialogue::{Dialogue, Message, Steps},
    record::Record,
};
use crate::{providers::HELD_BY_PROVIDER, transcript::Item};

/// The conversation of the latest record, while the next may go on with it.
#[derive(Default)]
pub(super) struct Exchanges(Option<Exchange>);

struct Exchange {
    dialogue: Dialogue,
    /// What has been said, as a later request would repeat it.
    said: Vec<Value>,
    /// What has been read apart from the messages.
    preamble: Vec<Item>,
    response_id: Option<String>,
}

impl Exchanges {
    pub fn add(&mut self, line: usize, record: Record, steps: &mut Steps) {
        let may_lack_history = record.may_lack_history();
        let Record {
            preamble,
            mut histories,
            response,
            response_id,
            previous_response_id,
            mut inner,
            ..
        } = record;
        // As in `{"run": {"messages": …}, "response": …}`.
        if let ([], false, [only]) = (&*histories, response.is_empty(), &mut *inner) {
            only.preamble.extend(preamble);
            only.response.extend(response);
        } else if !histories.is_empty() || !response.is_empty() {
            let is_answered = !response.is_empty();
            if !is_answered {
                self.close(steps);
            }
            if histories.is_empty() {
                histories.push(Vec::new());
            }
            for (place, history) in histories.into_iter().enumerate() {
                let previous = previous_response_id.as_ref().filter(|_| place == 0);
                let is_chained = previous.is_some()
                    && self.0.as_ref().is_some_and(|open| open.response_id.as_ref() == previous);
                let repeated = if is_chained {
                    Some(0)
                } else {
                    self.0.as_ref().and_then(|open| open.repeated(&history))
                };
                if repeated.is_none() {
                    self.close(steps);
                }
                let open = self.0.get_or_insert_with(|| Exchange::open(line, steps));
                if repeated.is_none() && place > 0 {
                    // Nothing says whether the model had read the record's other messages.
                    open.dialogue.read(line, Item::opaque("log:other-messages"), steps);
                }
                if (previous.is_some() || may_lack_history) && !is_chained {
                    open.dialogue.read(line, Item::opaque(HELD_BY_PROVIDER), steps);
                }
                open.preface(&preamble, steps);
                open.extend(history, repeated.unwrap_or(0), steps);
            }
            if let Some(open) = &mut self.0 {
                open.dialogue.flush(steps);
                open.extend(response, 0, steps);
                open.dialogue.flush(steps);
                open.response_id = response_id;
            }
            if !is_answered {
                self.close(steps);
            }
        }
        inner.into_iter().for_each(|record| self.add(line, record, steps));
    }

    pub fn close(&mut self, steps: &mut Steps) {
        if let Some(open) = self.0.take() {
            open.dialogue.close(steps);
        }
    }
}

impl Exchange {
    fn open(line: usize, steps: &mut Steps) -> Self {
        let dialogue = Dialogue::open(line, None, steps);
        Self { dialogue, said: Vec::new(), preamble: Vec::new(), response_id: None }
    }

    /// How much of `history` has been said, if it starts with all that has.
    fn repeated(&self, history: &[Message]) -> Option<usize> {
        let mut again = history.iter().flat_map(|message| &message.items).filter_map(said);
        self.said.iter().all(|said| again.next().as_ref() == Some(said)).then_some(self.said.len())
    }

    fn preface(&mut self, preamble: &[Message], steps: &mut Steps) {
        let items: Vec<_> = preamble.iter().flat_map(|message| message.items.clone()).collect();
        if items != self.preamble {
            for Message { line, items } in preamble {
                self.dialogue.add(Message { line: *line, items: items.clone() }, steps);
            }
            self.preamble = items;
        }
    }

    fn extend(&mut self, messages: Vec<Message>, mut repeated: usize, steps: &mut Steps) {
        for mut message in messages {
            message.items.retain(|item| match said(item) {
                Some(_) if repeated > 0 => {
                    repeated -= 1;
                    false
                }
                said => {
                    self.said.extend(said);
                    true
                }
            });
            self.dialogue.add(message, steps);
        }
    }
}

/// An item as a client sends it back. Clients drop the signs of what the provider fetched, and reformat JSON.
fn said(item: &Item) -> Option<Value> {
    match item {
        Item::Reply { text, calls, .. } => {
            let calls = calls.iter().map(|call| {
                let parsed =
                    call.args.as_str().and_then(|json| serde_json::from_str::<Value>(json).ok());
                json!([call.id, call.tool, parsed.as_ref().unwrap_or(&call.args)])
            });
            Some(json!([text, calls.collect::<Value>()]))
        }
        Item::Text { source: None, .. } | Item::Instructions { .. } | Item::Result(_) => {
            Some(json!(item))
        }
        _ => None,
    }
}
