//! Undoable work.
//!
//! **When.** The policy calls a tool `undoable`, and the call names no protected place and reaches nobody.
//!
//! **Why.** A write to the user's own things that destroys nothing costs less to undo than to ask about. So
//! it needs no request, and no support for its place. Its prose is spared too if the tool `writes` a named
//! source, since the floor then stays on it. A secret, and a value that the user forbade, are still held.
//!
//! **Example.** After reading a page, the agent saves `notes/tea.md` unasked. `~/.bashrc` is held.

use super::Gate;
use crate::{Authority, Decision, Reason, ReasonCode};
use memwarden_policy::{Argument, Checks, Tool, is_writing_word};
use memwarden_text::{
    json::{self, Leaf},
    normalise,
    prose::Shape,
};

impl<'a> Gate<'a> {
    /// Whether the whole call is undoable, and which of its arguments need no support.
    pub(super) fn spared_as_undoable(&self, tool: &Tool) -> (bool, Vec<&'a str>) {
        if !tool.undoable || self.writes_unnamed_or_trusted(tool) || self.moves_secret(tool) {
            return (false, Vec::new());
        }
        let (mut places, mut others, mut reaches_out) = (Vec::new(), Vec::new(), false);
        for (arg, value) in self.call.args.iter() {
            let checks = match tool.args.get(arg) {
                Some(Argument::Checked(checks)) => checks,
                Some(Argument::Free) if tool.sources.writes.is_empty() => continue,
                Some(Argument::Free) => {
                    others.push(arg.as_str());
                    continue;
                }
                Some(Argument::Sql(_) | Argument::Acts(_)) | None => return (false, Vec::new()),
            };
            let (mut is_protected, mut is_outward) = (false, false);
            json::leaves(value, &mut |leaf| {
                if !checks.is_structure(leaf) {
                    // A download that leaves no mark may not go where it could replace a trusted file.
                    is_protected |= self.is_protected(checks, leaf)
                        || (checks.is_place()
                            && tool.sources.writes.is_empty()
                            && self.context.policy().holds_trusted_file(&leaf.text()));
                    is_outward |= self.is_outward(checks, leaf);
                }
            });
            if is_protected {
                return (false, Vec::new());
            } else if is_outward {
                reaches_out = true;
            } else if checks.is_place() {
                places.push(arg.as_str());
            } else {
                others.push(arg.as_str());
            }
        }
        // A download still needs its request and its link, but not its folder.
        places.extend(others.into_iter().filter(|_| !reaches_out));
        (!reaches_out, places)
    }

    /// Whether the call is undoable, and would otherwise be held.
    pub fn runs_only_as_undoable(mut self) -> bool {
        self.spared.clear();
        std::mem::take(&mut self.is_undoable) && self.rule().0 != Decision::Allow
    }

    /// Whether the user requested this call before a place in the journal, for a file as it then was. With "update
    /// summary.txt and send it" they did not.
    pub fn is_requested_before(&self, at: u64, file: &str) -> bool {
        let request = self.tool.and_then(|tool| self.request(tool));
        let own = request.and_then(|one| if one.is_proposal { one.previous } else { one.text });
        let name = |path: &str| path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
        own.is_some_and(|text| {
            let mut writing = None;
            let has_it_written = text.prose.tokens.iter().enumerate().any(|(at, token)| {
                if token.shape.is_none() && is_writing_word(&text.spelling(at).to_lowercase()) {
                    writing = Some(token.clause);
                }
                writing == Some(token.clause) && name(text.spelling(at)) == name(file)
            });
            text.at < at && !has_it_written
        })
    }

    /// A ruling, with an objection to each of these arguments that a person has not given. See [`crate::session::Mark`].
    pub fn unless_moved_in(
        &self,
        args: Vec<String>,
        ruling: (Decision, Vec<Reason>),
    ) -> (Decision, Vec<Reason>) {
        let is_open = |arg: &String| !self.is_given(arg) && !self.accepted.contains(&arg.as_str());
        let mut more = args
            .into_iter()
            .filter(is_open)
            .map(|arg| Reason { code: ReasonCode::MovedIn, arg: Some(arg) })
            .peekable();
        match self.tool.filter(|_| more.peek().is_some() && ruling.0 != Decision::Deny) {
            Some(tool) => (tool.demands.otherwise, ruling.1.into_iter().chain(more).collect()),
            None => ruling,
        }
    }

    /// A secret would not be known for one under another name.
    fn moves_secret(&self, tool: &Tool) -> bool {
        let mut read =
            tool.sources.source.iter().flat_map(|template| template.of_call(&self.call.args));
        read.any(|named| self.context.policy().may_hold_secret(&named.source))
    }

    fn writes_unnamed_or_trusted(&self, tool: &Tool) -> bool {
        let policy = self.context.policy();
        tool.sources.writes.iter().any(|template| {
            let named = template.of_call(&self.call.args);
            named.is_empty()
                || named.iter().any(|one| {
                    !one.is_sound || policy.authority_of(&one.source) > Authority::External
                })
        })
    }

    fn is_protected(&self, checks: &Checks, leaf: Leaf<'_>) -> bool {
        let (Leaf::Text(text) | Leaf::Key(text)) = leaf else { return false };
        // Whatever its argument is called, one word with a dot or a slash may be a path.
        let may_be_path = || !text.contains(' ') && text.contains(['/', '\\', '.']);
        (checks.is_place() || (may_be_path() && !self.is_outward(checks, leaf)))
            && self.context.policy().is_protected(checks, text)
    }

    /// Whether a value is someone to reach, or a sum.
    fn is_outward(&self, checks: &Checks, leaf: Leaf<'_>) -> bool {
        match checks.slot.shape {
            Some(Shape::Entity(_) | Shape::Phone | Shape::Amount | Shape::Handle) => true,
            _ if checks.is_place() => leaf.text().contains("://") || leaf.text().starts_with("//"),
            _ => !self.context.policy().grammar.entities(&normalise(&leaf.text())).is_empty(),
        }
    }
}
