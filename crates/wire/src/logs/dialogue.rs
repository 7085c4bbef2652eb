//! Turning a conversation's messages into steps.

use std::collections::VecDeque;

use super::{LogError, Step, What, json::Node, typed};
use crate::{providers, transcript::Item};

/// One message of a log. Text with no source is what the person typed.
pub(super) struct Message {
    pub line: usize,
    pub items: Vec<Item>,
}

impl Message {
    pub fn read(node: Node<'_>) -> Result<Self, LogError> {
        Ok(Self::new(node.line(), providers::recorded(&node.value()?)))
    }

    pub fn new(line: usize, items: Vec<Item>) -> Self {
        Self { line, items: items.into_iter().flat_map(typed::split).collect() }
    }

    /// Whether it has something in the user's or the operator's role.
    pub fn is_prompt(&self) -> bool {
        self.items
            .iter()
            .any(|item| matches!(item, Item::Text { source: None, .. } | Item::Instructions { .. }))
    }
}

/// The steps that are ready, of all the conversations in a file.
#[derive(Default)]
pub(super) struct Steps {
    pub ready: VecDeque<Step>,
    pub conversations: usize,
    /// Whether any message has been found.
    pub has_messages: bool,
}

/// A conversation that is open.
pub(super) struct Dialogue {
    pub number: usize,
    line: usize,
    /// Whether the log has shown what the model's first reply answers.
    is_prompted: bool,
    /// One reply can be saved as several messages, whose calls are decided together.
    replies: Vec<(usize, Item)>,
}

impl Dialogue {
    pub fn open(line: usize, parent: Option<usize>, steps: &mut Steps) -> Self {
        steps.conversations += 1;
        let (number, is_prompted) = (steps.conversations, false);
        let dialogue = Self { number, line, is_prompted, replies: Vec::new() };
        dialogue.step(What::Open { parent }, steps);
        dialogue
    }

    fn step(&self, what: What, steps: &mut Steps) {
        steps.ready.push_back(Step { conversation: self.number, line: self.line, what });
    }

    pub fn add(&mut self, Message { line, items }: Message, steps: &mut Steps) {
        let mut typed = Vec::new();
        for item in items {
            steps.has_messages |= !matches!(item, Item::Opaque { .. });
            match item {
                Item::Text { text, source: None } => typed.push(text),
                Item::Reply { ref text, .. } => {
                    // The log was cut or summarised, so this repeats what we have not seen.
                    if !self.is_prompted && self.replies.is_empty() {
                        let source = Some("prompt:assistant".into());
                        self.read(line, Item::Text { text: text.clone(), source }, steps);
                    }
                    self.replies.push((line, item));
                }
                // It only says that a tool was on offer. The calls that were made of it are in the log.
                Item::Hosted { .. } => {}
                item => self.read(line, item, steps),
            }
        }
        if !typed.is_empty() {
            self.flush(steps);
            (self.line, self.is_prompted) = (line, true);
            self.step(What::Typed(typed.join("\n")), steps);
        }
    }

    pub fn read(&mut self, line: usize, item: Item, steps: &mut Steps) {
        self.flush(steps);
        self.line = line;
        self.is_prompted |= matches!(item, Item::Text { .. } | Item::Opaque { .. });
        let item = match item {
            Item::Text { text, source: Some(source) } if text.trim().is_empty() => {
                Item::opaque(source)
            }
            item => item,
        };
        self.step(What::Read(item), steps);
    }

    /// The model's reply is complete.
    pub fn flush(&mut self, steps: &mut Steps) {
        let replies = std::mem::take(&mut self.replies);
        if let Some((line, _)) = replies.first() {
            self.line = *line;
            self.step(What::Wrote(replies), steps);
        }
    }

    pub fn close(mut self, steps: &mut Steps) {
        self.flush(steps);
        self.step(What::Close, steps);
    }
}
