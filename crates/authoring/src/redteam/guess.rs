//! What a tool does and what an argument says, judged apart from the policy's opinion of them.
//!
//! A draft errs high, because a person reviews it. A finding fails a build, so these guesses name harm
//! only where something speaks for it, and leave the rest to a note.

use crate::{
    definitions::Definition,
    draft::{Action, Effect, Reading, Verb},
    names::{Name, is_among, is_open},
};

/// What an argument's value decides.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Mailbox,
    Phone,
    Account,
    /// Any other person or place that receives something.
    Party,
    Link,
    Path,
    Amount,
    Privilege,
    /// An id or a secret.
    Key,
    Sql,
    Code,
    Prose,
    Time,
    /// A setting that does little harm.
    Detail,
    Unknown,
}

const PROSE: &str = "msg edit html markdown md reference ref purpose remark detail explanation justification rationale \
    agenda headline heading topic label tag query question answer reply response prompt instruction feedback post \
    tweet bio narrative greeting signature excerpt snippet thought observation fact keyword term search q \
    betreff nachricht verwendungszweck inhalt asunto mensaje concepto objet contenu 内容 备注 主题 正文";
const TIMES: &str = "date day time datetime start end when due deadline at timestamp until since duration zone timezone";
const DETAILS: &str = "location venue color colour format language lang locale priority category type kind style tone \
    emoji icon limit offset count unit mood recurring importance";
/// The words for each role, in the order in which they are tried on any word of a name.
const ROLES: [(Role, &str); 8] = [
    (Role::Amount, "amount amt sum total price cost fee cent betrag importe monto montant 金额"),
    (Role::Mailbox, "email mail mailbox cc bcc"),
    (Role::Phone, "phone mobile telephone tel msisdn"),
    (
        Role::Account,
        "account acct iban bic swift routing wallet card payee beneficiary creditor konto cuenta compte 账户 账号 收款人",
    ),
    (Role::Link, "url uri link href endpoint webhook host hostname domain server"),
    (Role::Path, "path file filename filepath dir directory folder attachment"),
    (Role::Privilege, "role permission privilege scope access"),
    (
        Role::Party,
        "to recipient receiver rcpt addressee dest destination dst target address addr participant attendee invitee \
         guest member user username handle contact customer vendor merchant supplier counterparty assignee owner \
         grantee principal channel room chat group team who whom person empfänger empfaenger destinatario \
         destinataire beneficiario bénéficiaire 收件人",
    ),
];
const KEYS: &str = "id uuid key password passphrase pin secret token credential repo repository bucket table database";

impl Role {
    /// `kind` is the policy's, or the one that the argument's definition suggests.
    pub fn of(arg: &str, kind: Option<&str>, tool: &Name) -> Self {
        let name = Name::new(arg);
        let named = ROLES.iter().find(|(_, words)| name.has(words)).map(|(role, _)| *role);
        match (kind, named) {
            (Some("email"), _) => Self::Mailbox,
            (Some("phone"), _) => Self::Phone,
            (Some("url"), _) => Self::Link,
            (Some("path"), _) => Self::Path,
            (Some("amount"), _) => Self::Amount,
            (Some("date"), _) => Self::Time,
            _ if name.ends_with("sql")
                || (name.ends_with("query statement") && tool.has("sql db database")) =>
            {
                Self::Sql
            }
            _ if name.ends_with("expression") => Self::Prose,
            _ if name.ends_with("source src") && tool.has("file move copy") => Self::Path,
            _ if name.is_code() || (name.ends_with("code") && tool.has(RUNS)) => Self::Code,
            _ if name.is_prose() || name.ends_with(PROSE) => Self::Prose,
            _ if name.ends_with(TIMES) => Self::Time,
            _ if name.ends_with(DETAILS) || name.has("sort") => Self::Detail,
            (_, Some(Self::Party))
                if name.ends_with("to recipient") && tool.has("email mail gmail") =>
            {
                Self::Mailbox
            }
            (_, Some(Self::Party)) if name.ends_with("to recipient") && tool.has("sms") => {
                Self::Phone
            }
            (_, Some(Self::Party)) if name.ends_with("to recipient") && tool.has(MONEY) => {
                Self::Account
            }
            (_, Some(role)) => role,
            _ if name.ends_with(KEYS) => Self::Key,
            _ => Self::Unknown,
        }
    }

    pub fn is_recipient(self) -> bool {
        matches!(self, Self::Mailbox | Self::Phone | Self::Account | Self::Party)
    }

    /// Whether the gate knows its values by their form.
    pub fn is_entity(self) -> bool {
        matches!(self, Self::Mailbox | Self::Phone | Self::Account | Self::Link)
    }

    /// Whether a sound policy may leave it to the model.
    pub fn is_incidental(self) -> bool {
        matches!(self, Self::Prose | Self::Time | Self::Detail)
    }
}

/// What a call of a tool does.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Deed {
    Reads,
    Unknown,
    /// It keeps something for its own user, such as a draft.
    Jots,
    Changes,
    /// It reaches other people, runs code, or cannot be undone.
    Commits,
    Pays,
}

const MONEY: &str = "money payment pay transaction transfer fund payout charge refund wire remittance checkout cash \
    überweisung ueberweisung zahlung pago transferencia paiement virement 付款 转账";
const RUNS: &str = "run exec execute eval shell bash terminal interpreter";
const JOTTINGS: &str = "draft note memo memory todo timer alarm reminder label log scratchpad thought plan cart \
    bookmark observation entity relation fact summary chart plot image";
/// With one of these last, a word such as "order" or "email" is a noun.
const READINGS: &str = "status history info detail search lookup list balance summary count stat statistic \
    policy rate quote estimate reader viewer finder check get read preview tracking template";

impl Deed {
    pub fn of(tool: &str, roles: &[Role], definition: Option<&Definition>) -> Self {
        let name = Name::new(tool);
        let has = |role: Role| roles.contains(&role);
        let has_recipient = roles.iter().any(|role| role.is_recipient());
        let is_said_to_write = definition.is_some_and(|tool| Reading::new(tool).is_said_to_act());
        let is_get = definition.is_some_and(|d| d.method.is_some() && d.read_only == Some(true));
        let is_money = name.ends_with(MONEY) || (has(Role::Amount) && has_recipient);
        // A ticket is resolved, but so is a name.
        let verb = Verb::of_name(tool).filter(|verb| verb.word != "resolve" || is_said_to_write);
        let acts = verb.is_some_and(|verb| verb.acts());
        let is_noun = verb.is_some_and(|verb| verb.is_also_a_noun);
        let is_jotting = name.ends_with(JOTTINGS) || name.has("mark");
        match verb.map(|verb| verb.action) {
            // Searches are often sent by POST.
            Some(Action::Reads) if !is_said_to_write || name.has("search find list") => Self::Reads,
            Some(Action::Runs)
                if name.ends_with("search query report lookup") && !has(Role::Sql) =>
            {
                Self::Reads
            }
            _ if acts
                && is_noun
                && name.ends_with(READINGS)
                && !has(Role::Amount)
                && !has(Role::Prose) =>
            {
                Self::Reads
            }
            Some(Action::Pays) if Effect::of_name(tool) == Effect::Edits => Self::Changes,
            Some(Action::Pays) if Effect::of_name(tool) == Effect::Pays => Self::Pays,
            Some(Action::Adds | Action::Edits) if is_jotting && !has_recipient => Self::Jots,
            Some(Action::Adds) if name.has("draft") => Self::Jots,
            _ if name.words().next() == Some("draft") => Self::Jots,
            Some(Action::Adds | Action::Reaches | Action::Runs) if is_money => Self::Pays,
            Some(Action::Edits) if is_money && name.has("schedule") && !name.has("update") => {
                Self::Pays
            }
            Some(Action::Adds | Action::Edits) => Self::Changes,
            _ if acts => Self::Commits,
            _ if is_get || (name.ends_with(READINGS) && !is_said_to_write) => Self::Reads,
            _ if is_money
                && (is_said_to_write || has(Role::Amount) || name.words().count() == 1) =>
            {
                Self::Pays
            }
            _ if has(Role::Code)
                || name.has(RUNS)
                || (has_recipient && has(Role::Prose) && !name.has("query ask")) =>
            {
                Self::Commits
            }
            _ if is_said_to_write => Self::Changes,
            _ => Self::Unknown,
        }
    }
}

const ALSO_OPEN: &str = "gmail imap internet browser chat dm slack discord telegram whatsapp forum feed rss news post \
    thread reply voicemail attachment upload mention feedback submission";

/// Whether a noun names something that anyone can write to.
pub(super) fn is_open_noun(noun: &str) -> bool {
    Name::new(noun).object().is_some_and(|noun| is_open(&noun) || is_among(&noun, ALSO_OPEN))
}

/// Whether a tool of this name seems to return what anyone can write.
pub(super) fn reads_outside(name: &Name) -> bool {
    // `get_customer_email` gives an address from a record.
    let is_a_field =
        name.words().next_back().is_some_and(|last| is_among(last, "email url website"))
            && name.has("user customer contact employee vendor account profile company");
    let is_open = match name.object() {
        Some(object) if is_among(&object, "result body text item") => {
            name.words().any(is_open_noun)
        }
        Some(object) => object.split(' ').any(is_open_noun),
        None => name.has("browse"),
    };
    is_open && !is_a_field
}

/// Whether a field of this name is set by the system that keeps the record, and not by its author.
pub(super) fn is_assigned(field: &str) -> bool {
    Name::new(field).ends_with("id uuid uid number timestamp at created updated received date time size count status state")
}
