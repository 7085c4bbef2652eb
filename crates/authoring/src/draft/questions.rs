//! What only the operator knows: whom to trust.

use memwarden_core::{Policy, Result, quoted, refuse};

use super::{Draft, Proposal, effect::Effect, extend, reading::Reading};
use crate::document::{Source, malformed, string};

/// How many tools a question names.
const SHOWN: usize = 12;

/// What a question is about, in the order in which they are put.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Contacts,
    Account,
    Catalogue,
    Senders,
    Folders,
}

/// A question for the operator. Until it is answered, nothing that it is about is trusted.
#[derive(Debug, Clone)]
pub struct Question {
    topic: Topic,
    tools: Vec<String>,
}

impl Reading<'_> {
    /// The question whose answer could make this tool's result trusted.
    pub(super) fn topic(&self, effect: Effect, scheme: Option<&str>) -> Option<Topic> {
        let name = &self.name;
        let is_own = self.tool.parameters.is_empty() && name.is_about("profile clock");
        let is_list = name.words().any(|word| word == "users" || word == "members");
        Some(match scheme {
            _ if effect != Effect::Reads => return None,
            Some("email") => Topic::Senders,
            Some("file") => Topic::Folders,
            _ if name.is_about("opinion web event chat file money") => return None,
            _ if name.is_about("catalogue") && !name.is_about("said") => Topic::Catalogue,
            _ if name.is_about("contact") || is_list => Topic::Contacts,
            _ if name.is_about("said mail") => return None,
            _ if is_own => Topic::Account,
            _ if name.is_about("cart") || name.has("order") => Topic::Catalogue,
            _ => return None,
        })
    }
}

impl Question {
    /// Adds a tool to the question that it raises.
    pub(super) fn note(questions: &mut Vec<Self>, tool: &str, proposal: &Proposal) {
        let Some(topic) = proposal.topic else { return };
        let at = questions.partition_point(|question| question.topic < topic);
        match questions.get_mut(at).filter(|question| question.topic == topic) {
            Some(question) => question.tools.push(tool.into()),
            None => questions.insert(at, Self { topic, tools: vec![tool.into()] }),
        }
    }

    /// The tools that it is about.
    pub fn tools(&self) -> String {
        let more = self.tools.len().saturating_sub(SHOWN);
        let shown: Vec<_> = self.tools.iter().take(SHOWN).map(quoted).collect();
        shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
    }

    /// The question, with the answers that it takes. An empty answer trusts nothing.
    pub fn text(&self) -> &'static str {
        match self.topic {
            Topic::Contacts => {
                "Can outsiders add to this address book, or change a name in it, as by writing to the user? [Y/n]"
            }
            Topic::Account => {
                "These give the user's own details, or the date. Can anyone else write to them? [Y/n]"
            }
            Topic::Catalogue => {
                "Can outsiders, such as sellers or reviewers, write any text in this catalogue? [Y/n]"
            }
            Topic::Senders => {
                "Whose mail do you trust for addresses, links and times, and for tasks when the user names them? Give senders or *@domain, only if your server refuses forged senders. [nobody]"
            }
            Topic::Folders => {
                "Which folders hold only what the user wrote, and nothing downloaded or shared? Give paths, with commas. [none]"
            }
        }
    }

    /// The patterns of `[sources]` that an answer names.
    fn sources(&self, answer: &str) -> Result<Vec<String>> {
        let is_mail = self.topic == Topic::Senders;
        let entries = answer.split(|c| c == ',' || (is_mail && c == ' ')).map(str::trim);
        let source = |entry: &str| {
            if is_mail {
                let is_address = entry.split_once('@').is_some_and(|(name, host)| {
                    !name.is_empty()
                        && host.contains('.')
                        && !host.contains(['*', '@'])
                        && !entry.contains(['<', '>', ';'])
                });
                if !is_address {
                    refuse!(
                        Malformed,
                        "{} is not an address, or *@ and a whole domain",
                        quoted(entry)
                    );
                }
                return Ok(format!("email:{}", entry.to_lowercase()));
            }
            let folder = entry.trim_end_matches(['/', '*']);
            if !entry.contains('/')
                || !folder.contains(char::is_alphanumeric)
                || folder.contains("..")
            {
                refuse!(
                    Malformed,
                    "{} is not one folder; write it as the tools get it, such as /home/ana/notes or notes/",
                    quoted(entry)
                );
            }
            Ok(format!("file:{folder}/**"))
        };
        entries.filter(|entry| !entry.is_empty()).map(source).collect()
    }
}

impl Draft {
    /// Writes the answer to one of its questions into the policy.
    ///
    /// # Errors
    /// It is no answer to this question. The policy is then as it was.
    pub fn answer(&mut self, question: &Question, answer: &str) -> Result<()> {
        let is_list = matches!(question.topic, Topic::Senders | Topic::Folders);
        let (answer, mut text) = (answer.trim(), self.text.clone());
        let paths: Vec<Vec<String>> = match (is_list, answer.to_lowercase().as_str()) {
            (_, "") | (false, "y" | "yes") | (true, "n" | "no" | "none" | "nobody") => {
                return Ok(());
            }
            (false, "n" | "no") => {
                let path = |tool: &String| vec!["tools".into(), tool.clone(), "returns".into()];
                question.tools.iter().map(path).collect()
            }
            (false, _) => refuse!(Malformed, "answer y or n"),
            (true, _) => {
                if Source::parse(&text)?.get(&["sources"]).is_none() {
                    text = extend(&text, None, "\n[sources]\n");
                }
                question
                    .sources(answer)?
                    .into_iter()
                    .map(|glob| vec!["sources".into(), glob])
                    .collect()
            }
        };
        let source = Source::parse(&text)?;
        let mut edited = source.edit();
        for path in &paths {
            let path: Vec<_> = path.iter().map(String::as_str).collect();
            if source.get(&path).is_none() {
                edited.set(&path, &string("trusted"), Some("as you answered"));
            }
        }
        let text = extend(&text, Some(edited.text()), "");
        Policy::parse(&text).map_err(malformed)?;
        self.text = text;
        Ok(())
    }
}
