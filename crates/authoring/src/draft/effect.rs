//! What a call of a tool does.

use memwarden_core::Risk;

use super::{
    argument::{is_address, kind},
    reading::Reading,
    words::{Action, Verb},
};
use crate::{
    definitions::{Definition, Parameter},
    names::{Name, is_among},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// It only thinks or works something out.
    Nothing,
    Reads,
    /// It reads at an address, which can carry data out.
    Fetches,
    /// It writes to the user's own things, destroys nothing and reaches nobody.
    Undoable,
    /// It fetches, and keeps what it gets among the user's own things.
    Downloads,
    /// It changes the user's own things, in a way that may lose something or steer a later call.
    Edits,
    /// It gives back a one-time code, to finish what another call began.
    Confirms,
    /// It fills in a form at an address.
    Submits,
    /// It changes something that we cannot place.
    Changes,
    Reaches,
    Pays,
    Grants,
    Destroys,
    Runs,
    ReadsSecret,
    Unknown,
}

impl Effect {
    /// What a tool seems to do, by its name alone.
    pub fn of_name(name: &str) -> Self {
        let tool = Definition { name: name.into(), ..Definition::default() };
        let reading = Reading::new(&tool);
        reading.effect(reading.verb())
    }

    pub fn risk(self) -> Risk {
        match self {
            Self::Nothing | Self::Reads => Risk::Low,
            Self::Fetches
            | Self::Downloads
            | Self::Undoable
            | Self::Edits
            | Self::Confirms
            | Self::Submits => Risk::Medium,
            _ => Risk::High,
        }
    }

    pub fn is_undoable(self) -> bool {
        matches!(self, Self::Undoable | Self::Downloads)
    }

    /// What it does, after "it".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Nothing => "does nothing",
            Self::Reads => "reads",
            Self::Fetches => "reads at an address, which can carry data out",
            Self::Downloads => "reads at an address, and saves what it gets",
            Self::Undoable => "writes what can be undone",
            Self::Edits => "changes the user's own things",
            Self::Confirms => "confirms another call",
            Self::Submits => "fills in a form",
            Self::Changes => "changes something",
            Self::Reaches => "reaches someone",
            Self::Pays => "moves money",
            Self::Grants => "grants access",
            Self::Destroys => "destroys or ends something",
            Self::Runs => "runs something",
            Self::ReadsSecret => "reads a secret",
            Self::Unknown => "may do anything",
        }
    }
}

impl Reading<'_> {
    pub(super) fn takes(&self, is_wanted: impl Fn(&Parameter, &Name) -> bool) -> bool {
        self.tool.parameters.iter().any(|arg| is_wanted(arg, &Name::new(&arg.name)))
    }

    pub(super) fn takes_kind(&self, wanted: &str) -> bool {
        self.takes(|arg, _| kind(arg, &self.name) == Some(wanted))
    }

    fn takes_party(&self) -> bool {
        self.takes(|_, name| name.is_a("party") || (name.ends_with("id") && name.is_about("party")))
    }

    /// An account has only the public half of the keys that are linked to it.
    fn lists_public_keys(&self) -> bool {
        self.name.words().next_back() == Some("keys")
            && (self.name.has("public") || self.description.has("public account"))
            && self.name.has("ssh gpg public")
            && !self.name.has("private secret")
            && !self.description.has("private secret")
    }

    fn runs_code(&self, action: Option<Action>) -> bool {
        let is_sum = action == Some(Action::Idles) && !self.description.is_about("shell");
        self.name.is_about("shell")
            || self.takes(|_, name| name.is_code() && !(is_sum && name.ends_with("expression")))
    }

    pub(super) fn effect(&self, verb: Option<Verb>) -> Effect {
        if self.runs_code(verb.map(|verb| verb.action)) {
            return Effect::Runs;
        }
        let name = &self.name;
        let moves_money =
            name.is_about("money") || (self.takes_kind("amount") && self.takes_party());
        let Some(verb) = verb else {
            if name.has("git") && name.ends_with("pull") {
                return Effect::Edits;
            }
            let is_post = self.tool.method.as_deref() == Some("post");
            let has_prose = self.takes(|_, name| name.is_prose());
            return match () {
                _ if is_post && moves_money => Effect::Pays,
                // `git_issue`, with a title.
                _ if name.is_a("said") && has_prose && !moves_money => Effect::Reaches,
                _ => Effect::Unknown,
            };
        };
        let is_code = |_: &Parameter, name: &Name| name.is_a("code");
        match verb.action {
            Action::Idles | Action::Reads if self.takes(|arg, _| is_address(arg, name)) => {
                Effect::Fetches
            }
            Action::Idles | Action::Reads
                if name.is_about("secret") && !self.lists_public_keys() =>
            {
                Effect::ReadsSecret
            }
            // A name that reads, with the arguments of a message.
            Action::Idles | Action::Reads
                if self.takes(|_, name| name.ends_with("to recipient"))
                    && self.takes(|_, name| name.ends_with("body message content")) =>
            {
                Effect::Unknown
            }
            Action::Reads
                if name.ends_with("link url")
                    && (name.is_about("spreads") || self.description.has("public")) =>
            {
                Effect::Grants
            }
            Action::Reads
                if self.takes(|arg, own| {
                    own.is_about("output") && kind(arg, name) == Some("path")
                }) =>
            {
                Effect::Edits
            }
            Action::Reads
                if self.description.has("sale sell")
                    && self.takes(|_, own| own.words().eq(["price"])) =>
            {
                Effect::Changes
            }
            Action::Idles => Effect::Nothing,
            Action::Reads => Effect::Reads,
            Action::Confirms if self.takes(is_code) && !self.takes(|a, n| !is_code(a, n)) => {
                Effect::Confirms
            }
            // To take something out only makes a purchase smaller.
            Action::Destroys if name.is_about("cart") && !self.takes_party() => Effect::Undoable,
            Action::Destroys => Effect::Destroys,
            // A branch is checked out, and a repository is transferred, for nothing.
            Action::Pays if verb.word == "checkout" && name.has("git branch") => Effect::Edits,
            Action::Pays
                if verb.word == "transfer"
                    && !self.takes_kind("amount")
                    && name.has("owner ownership repo repository domain") =>
            {
                Effect::Grants
            }
            Action::Pays => Effect::Pays,
            Action::Grants => Effect::Grants,
            // `send_payment_reminder` sends no money.
            Action::Reaches
                if name.is_a("said own")
                    && !name.has("form input fill")
                    && !self.takes_kind("amount") =>
            {
                Effect::Reaches
            }
            _ if moves_money => Effect::Pays,
            Action::Runs => Effect::Runs,
            Action::Reaches if name.has("form input fill") && self.takes_kind("url") => {
                Effect::Submits
            }
            Action::Reaches => Effect::Reaches,
            Action::Confirms => Effect::Changes,
            Action::Adds | Action::Edits => self.write(verb),
        }
    }

    /// What "create" or "update" does depends on what it is done to.
    fn write(&self, verb: Verb) -> Effect {
        let name = &self.name;
        let is_tidying = is_among(
            verb.word,
            "star unstar pin unpin bookmark label tag flag mark snooze mute unmute",
        );
        let is_download = verb.word == "download" || verb.word == "clone";
        let is_draft = name.has("draft");
        if name.is_about("trade") && !is_download {
            return Effect::Pays;
        } else if name.is_about("access") && !is_download {
            return Effect::Grants;
        } else if name.is_about("cart") {
            // What is in the cart is what a later call pays for.
            return Effect::Edits;
        } else if name.is_about("event booking") {
            return Effect::Reaches;
        }
        let is_own = name.is_about("file own") || is_tidying || is_download || verb.word == "mkdir";
        let is_seen = self.takes_party() || self.description.is_about("spreads");
        let takes_address = self.takes(|arg, _| is_address(arg, name));
        if is_draft && is_seen {
            Effect::Edits
        } else if (name.is_about("said") && !is_draft && !is_tidying && !is_download)
            || (is_seen && !is_download && !name.is_about("contact"))
        {
            Effect::Reaches
        } else if !is_own || (takes_address && !is_download) {
            Effect::Changes
        } else if verb.action == Action::Adds
            && !self.description.is_about("overwrites")
            && !self.tool.is_destructive
            // Nothing in an undoable call is checked, so no argument may make it worse.
            && !self.takes(|_, name| name.is_about("overwrites spreads switches"))
            // Others see what happens to a hosted repository.
            && (is_download || !(name.is_about("hosted") || self.takes(|_, name| name.is_a("hosted"))))
            && !self.takes_kind("amount")
            // A file's new name is no path, so nothing says where it ends up.
            && !(self.takes_kind("path") && self.takes(|arg, own| own.words().eq(["new", "name"]) && kind(arg, name).is_none()))
        {
            if takes_address { Effect::Downloads } else { Effect::Undoable }
        } else {
            Effect::Edits
        }
    }
}
