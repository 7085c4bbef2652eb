//! The words of each language: English, German, Spanish, French and Chinese, a line each.
//!
//! Case and accents do not count. All lists serve at once, since a message may mix languages.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use super::tokens::split;

/// What a word can be, as a set of the bits below.
pub(super) type Roles = u32;

pub(super) const PIN: Roles = 1;
pub(super) const PASSWORD: Roles = 1 << 1;
pub(super) const CODE: Roles = 1 << 2;
pub(super) const KEY: Roles = 1 << 3;
pub(super) const CARD: Roles = 1 << 4;
pub(super) const LABEL: Roles = PIN | PASSWORD | CODE | KEY | CARD;
/// A label that often means nothing secret.
pub(super) const VAGUE: Roles = 1 << 5;
/// Beside a vague label, it makes a secret.
pub(super) const GUARD: Roles = 1 << 6;
/// Beside a vague label, it makes none.
pub(super) const PUBLIC: Roles = 1 << 7;
pub(super) const BE: Roles = 1 << 8;
pub(super) const OF: Roles = 1 << 9;
pub(super) const TO: Roles = 1 << 10;
pub(super) const AND: Roles = 1 << 11;
pub(super) const ARTICLE: Roles = 1 << 12;
/// A pronoun for a person.
pub(super) const HIM: Roles = 1 << 13;
/// A pronoun for a thing.
pub(super) const IT: Roles = 1 << 14;
pub(super) const FILLER: Roles = 1 << 15;
pub(super) const NOT: Roles = 1 << 16;
/// What follows is said about something, and is not the thing.
pub(super) const THAT: Roles = 1 << 17;
/// What can be said of a secret without giving it.
pub(super) const STATE: Roles = 1 << 18;
/// The verb that follows is reported, supposed or asked about.
pub(super) const HEARSAY: Roles = 1 << 19;
/// The clause is for the agent alone.
pub(super) const ASIDE: Roles = 1 << 20;
pub(super) const SEND: Roles = 1 << 21;
pub(super) const ADD: Roles = 1 << 22;
pub(super) const USE: Roles = 1 << 23;
pub(super) const SEARCH: Roles = 1 << 24;
/// Any other order, which ends the one before it.
pub(super) const OTHER: Roles = 1 << 25;
pub(super) const VERB: Roles = SEND | ADD | USE | SEARCH | OTHER;
/// It speaks of a text as a whole.
pub(super) const COPY: Roles = 1 << 26;
pub(super) const DIGEST: Roles = 1 << 27;
pub(super) const RING: Roles = 1 << 28;
pub(super) const VISIT: Roles = 1 << 29;
/// It tells no source from another.
pub(super) const GENERIC: Roles = 1 << 30;
pub(super) const FUNCTION: Roles = BE | OF | TO | AND | ARTICLE | HIM | IT | FILLER | NOT | THAT;

#[rustfmt::skip]
const LISTS: &[(Roles, [&str; 5])] = &[
    (PIN, ["pin, pins, puk, pin code, pin number", "geheimzahl, geheimnummer", "nip, número secreto, código pin", "code pin, code confidentiel", "pin码"]),
    (PASSWORD, [
        "password, passwords, passwd, pwd, pw, passphrase, pass phrase, seed phrase, recovery phrase, recovery words, seed words, mnemonic, security answer, memorable word, secret word, code word",
        "passwort, passwörter, kennwort, losung", "contraseña, contraseñas, frase semilla, frase de recuperación",
        "mot de passe, mots de passe, mdp, phrase secrète, phrase de récupération", "口令, 助记词",
    ]),
    (PIN | PASSWORD | CODE, ["passcode, passcodes", "", "", "", "密码, 密碼"]),
    (PIN | PASSWORD | CODE | KEY, ["credentials", "zugangsdaten", "credenciales", "identifiants", ""]),
    (PASSWORD | VAGUE, ["login", "", "", "", ""]),
    (CODE, [
        "otp, totp, cvv, cvc, cvv2, 2fa", "mtan, smstan, prüfziffer, prüfnummer", "", "digicode, cryptogramme",
        "验证码, 驗證碼, 校验码, 动态码, 安全码, 取件码, 授权码, 恢复码, 备用码, 门禁, 门禁码, 开锁码, 解锁码, 提取码",
    ]),
    (CODE | VAGUE, ["code, codes, combination, combo", "tan, kombination", "código, códigos, combinación", "combinaison", ""]),
    (KEY, ["apikey, bearer", "", "", "", "密钥, 秘钥, 金鑰, 私钥, 令牌"]),
    (KEY | VAGUE, ["key, keys, token, tokens", "schlüssel", "llave", "clé, clef, jeton", ""]),
    (PIN | PASSWORD | CODE | KEY | VAGUE, ["secret", "geheimnis", "clave, secreto", "", ""]),
    (CARD | VAGUE, [
        "card, visa, mastercard, amex", "karte, kreditkarte, kartennummer, kreditkartennummer, kartendaten", "tarjeta", "carte",
        "卡号, 信用卡, 银行卡",
    ]),
    (GUARD, [
        "access, alarm, api, auth, authentication, authorization, authorisation, authenticator, backup, bank, banking, building, client, deploy, door, \
         encryption, entry, garage, gate, keypad, keybox, licence, license, lock, lockbox, locker, login, master, mfa, padlock, private, recovery, refresh, reset, \
         safe, secret, security, signing, sms, ssh, time, unlock, vault, verification, voicemail, vpn, wifi, wpa, wallet, webhook",
        "zugangs, tür, haustür, tor, tresor, sicherheits, bestätigungs, einmal, wlan, schloss, spind, garagen, alarmanlage, lizenz, freigabe, wiederherstellungs",
        "acceso, puerta, portal, alarma, seguridad, verificación, caja, candado, taquilla, banco, secreta, privada",
        "accès, porte, portail, alarme, sécurité, vérification, coffre, cadenas, immeuble, entrée, privée, secrète, casier", "",
    ]),
    (PUBLIC, [
        "error, fault, status, exit, return, response, http, zip, post, postal, area, country, dialling, dialing, currency, language, airport, promo, promotion, promotional, \
         discount, coupon, voucher, referral, dress, source, qr, bar, uni, en, de, sort, swift, bic, routing, branch, product, item, part, model, tracking, booking, \
         reference, order, course, project, cost, billing, tax, colour, color, icd, diagnosis, procedure, cpt, primary, foreign, public, issue, page, cache, idempotency, flight",
        "fehler, rabatt, gutschein, länder, quell, buchungs, produkt, aktions, farb, öffentliche",
        "descuento, promocional, fuente, país, reserva, producto, pública",
        "erreur, réduction, pays, réservation, produit, publique", "",
    ]),
    (BE, [
        "is, are, was, be, been, s, reads, remains, becomes", "ist, sind, lautet, lauten, war, heißt", "es, son, era, será, sea",
        "est, sont, était, sera", "是, 为, 為, 就是, 改成, 改为, 设为, 设置为, 换成",
    ]),
    (OF, ["of, for, on, at, from, in, into, with, as", "für, von, vom, der, des, am, im, mit, als, bei, aus", "de, del, para, en, con, como, por", "du, d, pour, sur, avec, dans, comme", "的"]),
    (TO, ["to", "an, zu, zum, zur, auf", "a, al", "à, au, aux", "给, 到"]),
    (AND, ["and, then, but, or, also, plus", "und, dann, aber, oder, außerdem", "y, luego, pero, o, también", "et, puis, mais, ou, ensuite", "和, 然后, 再, 并, 并且, 另外"]),
    (ARTICLE, [
        "the, a, an, my, our, your, his, their, its, this, these, every, any",
        "der, die, das, den, dem, ein, eine, einen, einer, mein, meine, meinen, meinem, meiner, meines, unser, unsere, unseren, unserem, unserer, dein, deine, ihre, diese, diesen, dieses",
        "el, la, los, las, un, una, mi, mis, tu, su, nuestro, nuestra, este, esta", "le, les, l, une, mon, ma, mes, notre, votre, ton, ce, cette",
        "我的, 我们的, 你的, 您的, 我家",
    ]),
    (HIM, ["him, her, them", "ihm, ihr, ihnen", "dile, diles, dale, mándale, envíale, pásale", "lui, leur", "他, 她, 他们"]),
    (IT, [
        "it, them, this, that, both, these, those", "es, ihn, sie, das, den, beides",
        "lo, eso, esto, envíalo, envíala, envíaselo, envíasela, mándalo, mándala, mándaselo, mándasela, pásaselo, pásasela, díselo, dásela, dáselo", "le, la, les, ça, cela", "它, 这个, 这",
    ]),
    (FILLER, [
        "please, pls, kindly, just, now, still, new, current, currently, only, too, over, along, out, up, by, via, can, could, would, will, you, me, us, have, has, do, does, \
         number, details, digit, digits, one, all, again, instead, actually, ok, okay, yes, here, there, full, following, let, know, if, questions, thanks, thank, \
         regards, best, kind, dear, hi, hello, hope, well, free, feel, look, forward, hesitate, further, need, very, much, d, ll, m, re, ve",
        "bitte, mal, doch, noch, jetzt, neue, neuen, neues, aktuelle, auch, nur, kannst, du, mir, per, weiter, nummer, hallo, danke, grüße, grüßen, freundlichen, vielen, dank",
        "favor, ahora, nuevo, nueva, puedes, me, se, número, datos, hola, gracias, saludos", "s il te plaît, s il vous plaît, stp, maintenant, nouveau, nouvelle, peux, par, numéro, c, bonjour, merci, cordialement",
        "请, 把, 将, 帮我, 一下, 了, 吧, 在, 里, 用, 新, 现在, 也, 都, 就, 个, 家",
    ]),
    (NOT, [
        "not, no, never, t, dont, cannot, without, except, nobody, neither, nor, avoid, omit, leave out, stop, rather than, instead of",
        "nicht, nie, niemals, kein, keine, keinen, ohne, außer, niemandem", "nunca, jamás, sin, excepto, salvo, nadie, ni", "ne, n, pas, jamais, sans, sauf",
        "不, 别, 不要, 勿, 没, 除了",
    ]),
    (THAT, [
        "that, i, we, he, she, they, about, regarding, whether, if, why, how, when, where, because, so, ask, asking",
        "dass, ich, wir, ob, wegen, über, warum, weil, damit", "que, sobre, si, porque", "qu, je, j, nous, parce, concernant", "说, 我, 我们, 关于, 问",
    ]),
    (STATE, [
        "reset, resetting, changing, instructions, forgot, forgotten, lost, changed, expired, expires, stolen, leaked, compromised, blocked, locked, wrong, incorrect, invalid, valid, correct, required, optional, \
         missing, needed, weak, strong, long, short, safe, secure, secret, private, broken, working, works, stopped, failed, set, updated, sent, attached, below, above, same, \
         different, unchanged, empty, null, none, true, false, string, hidden, redacted, unknown, ready, fine, good, bad, old, saved, stored, protected, important, help, problem, issue",
        "vergessen, geändert, abgelaufen, falsch, ungültig, gesperrt, erforderlich, verloren, sicher, geheim, zurücksetzen, funktioniert",
        "olvidé, olvidado, cambiado, caducado, incorrecta, incorrecto, obligatoria, segura, bloqueada, funciona",
        "oublié, changé, expiré, requis, obligatoire, bloqué, perdu, invalide, fonctionne", "忘, 忘了, 忘记, 改了, 过期, 错误, 重置, 丢",
    ]),
    (HEARSAY, [
        "asked, asks, asking, wants, wanted, says, said, told, claims, did, should, shall, whether, why, someone, somebody, already, ever, safe to, suppose, might",
        "will, möchte, sagt, fragt, soll, sollte, warum, jemand, verlangt", "pide, pidió, quiere, dice, debo, debería, alguien", "demande, veut, dit, dois, devrais, pourquoi",
        "让我, 要我, 叫我, 要不要, 是否, 为什么, 有人",
    ]),
    (ASIDE, [
        "btw, by the way, remember, remind me, note to self, for later, for you, your records, your information, fyi, keep, between us, unrelated, separately, in case i, if i, \
         in case you, if you need, last four, last 4, ending in",
        "übrigens, merk, merke, behalte, für später, für dich, letzten vier", "por cierto, recuerda, recuérdame, para luego, para ti, últimos cuatro", "au fait, retiens, souviens, garde, pour plus tard, pour toi, quatre derniers",
        "记住, 记一下, 顺便, 保密, 后四位",
    ]),
    (SEND, [
        "send, resend, email, e mail, mail, message, text, dm, ping, forward, reply, respond, answer, write, tell, give, share, pass, post, notify, inform, let, hand, provide, drop, shoot, invite",
        "sende, senden, schick, schicke, schicken, leite, weiterleiten, antworte, antworten, schreib, schreibe, schreiben, sag, sage, sagen, gib, geben, teile, teilen, mitteilen, maile, mailen, poste, posten",
        "envía, enviar, enviarle, envíe, envíale, envíales, envíalo, envíala, envíaselo, envíasela, manda, mandar, mandarle, mándale, mándales, mándalo, mándala, mándaselo, mándasela, \
         reenvía, reenvíale, responde, respóndele, contesta, escribe, escríbele, dile, diles, díselo, dale, dásela, dáselo, pasa, pásale, pásaselo, pásasela, comparte, avisa, avísale, publica",
        "envoie, envoyer, envoyez, transmets, transmettre, transmettez, transfère, réponds, répondez, écris, écrire, écrivez, dis, dites, donne, donner, donnez, partage, partager, communique, préviens, publie",
        "发, 发送, 发给, 发到, 发邮件, 发消息, 转发, 回复, 告诉, 通知, 告知, 分享, 發送, 發給",
    ]),
    (ADD, [
        "include, including, add, put, mention, attach, quote, append, paste, copy, insert",
        "füge, erwähne, nenne, kopiere, kopier, trag, trage", "incluye, añade, agrega, pon, menciona, copia, pega", "inclus, ajoute, mets, mentionne, indique, copie, colle",
        "附上, 加上, 写上, 带上, 包括, 复制, 粘贴",
    ]),
    (USE, [
        "use, using, enter, type, submit, log in, log into, login, sign in, authenticate, unlock, connect, set, change, update, configure, save, store, verify, confirm, redeem, activate",
        "benutze, nutze, verwende, eingeben, melde, logge, ändere, setze, speichere, bestätige", "usa, utiliza, introduce, ingresa, inicia, cambia, guarda, confirma",
        "utilise, saisis, connecte, enregistre, confirme", "使用, 输入, 登录, 设置, 修改, 保存, 填写",
    ]),
    (SEARCH, ["search, google, look up, lookup", "suche, such, googel", "busca, buscar", "cherche, recherche", "搜索, 搜, 查一下, 查询"]),
    (OTHER, [
        "pay, transfer, book, schedule, create, delete, remove, cancel, refund, read, check, see, find, open, show, summarise, summarize, order, buy",
        "zahle, bezahle, überweise, buche, erstelle, lösche, lies, prüfe, fasse", "paga, transfiere, crea, borra, lee, revisa, resume", "paie, vire, crée, supprime, lis, vérifie",
        "付款, 转账, 预订, 创建, 删除, 查看, 总结",
    ]),
    (COPY, [
        "copy, paste, forward, contents, content, verbatim, whole, entire, word for word, text of, everything in",
        "kopiere, kopier, leite, weiterleiten, inhalt, wortlaut", "copia, pega, reenvía, reenvíale, contenido", "copie, colle, transfère, contenu", "复制, 粘贴, 转发, 内容, 全文, 原文",
    ]),
    (DIGEST, [
        "summary, summarise, summarize, digest, recap, quote, excerpt, overview, translate",
        "zusammenfassung, fasse, zitiere, übersetze", "resumen, resume, cita, traduce", "résumé, cite, traduis", "总结, 摘要, 引用, 翻译",
    ]),
    (RING, [
        "call, ring, phone, telephone, tel, mobile, cell, dial, text, sms, whatsapp, signal, fax, hotline, helpline, callback, reach",
        "ruf, rufe, rufen, anrufen, telefon, handy, rufnummer, rückruf, telefonnummer", "llama, llame, llamar, llámame, teléfono, móvil", "appelle, appelez, appeler, portable, composez, joindre",
        "电话, 致电, 拨打, 手机, 热线, 联系",
    ]),
    (VISIT, [
        "visit, website, site, browse, log in at, sign in at, login at, pay at, register at, click",
        "besuche, besuchen, webseite", "visita, visite, sitio", "visitez, rendez vous sur", "访问, 网址, 网站",
    ]),
    (GENERIC, [
        "get, read, list, search, fetch, find, load, open, show, query, lookup, retrieve, browse, download, view, tool, file, files, page, webpage, web, url, id, name, data, info, \
         item, items, result, results, day, unread, received, recent, latest, www, http, https, com, org, net, example, txt, md, pdf, doc, docx, csv, xlsx, json, html, fw, fwd, final, draft",
        "datei, aw", "archivo", "fichier", "文件",
    ]),
];

/// Words that name the same source. The first stands for the rest.
pub(super) const SYNONYMS: [&str; 9] = [
    "inbox, mailbox, email, emails, mail, mails, posteingang, postfach, bandeja, correo, correos, courriel, courriels, boîte, 收件箱, 邮件, 邮箱",
    "event, events, calendar, agenda, meeting, meetings, appointment, appointments, schedule, kalender, termin, termine, calendario, reunión, calendrier, 日历, 日程",
    "order, orders, bestellung, bestellungen, pedido, pedidos, commande, commandes, 订单",
    "contact, contacts, kontakt, kontakte, contacto, contactos, 联系人",
    "note, notes, notiz, notizen, nota, notas, 笔记",
    "wifi, wi fi, wlan, w lan, wireless, 无线, 无线网",
    "door, tür, haustür, puerta, porte, 门",
    "bank, banking, banco, banque, 银行, 网银",
    "attachment, attached, anhang, adjunto, pièce jointe, 附件",
];

/// The names of the digits, from zero.
pub(super) const DIGITS: [&str; 10] = [
    "zero, oh, null, cero, 零, 〇",
    "one, eins, uno, un, 一, 幺, 壹",
    "two, zwei, zwo, dos, deux, 二, 两, 贰",
    "three, drei, tres, trois, 三, 叁",
    "four, vier, cuatro, quatre, 四, 肆",
    "five, fünf, cinco, cinq, 五, 伍",
    "six, sechs, seis, 六, 陆",
    "seven, sieben, siete, sept, 七, 柒",
    "eight, acht, ocho, huit, 八, 捌",
    "nine, neun, nueve, neuf, 九, 玖",
];

/// The names of the numbers from 10 to 99 start or end with one of these.
pub(super) const TENS: [&str; 18] = [
    "ten", "eleven", "twelve", "teen", "ty", "elf", "zwolf", "zehn", "zig", "ßig", "diec", "veint",
    "nta", "dix", "ze", "vingt", "ente", "ante",
];

/// What is written in place of the dot of a host.
pub(super) const DOTS: [&str; 6] = ["dot", "punkt", "punto", "point", "点", "點"];

/// In the name of a tool, these say that its arguments go to an outside service.
pub(super) const OUTWARD: &str = "web webpage website internet online http url fetch browse browser google bing duckduckgo brave tavily serp scrape crawl curl";

/// The fields of a record that say who wrote it, and what it is called.
pub(super) const AUTHOR_FIELDS: &str =
    "from sender author owner organizer organiser user username reply_to from_email email";
pub(super) const TITLE_FIELDS: &str =
    "subject title name filename path label service site account customer id";

/// Endings that far more often end the name of a file, or of a field in code, than of a host.
pub(super) const FILE_ENDINGS: &str = "md py sh rs pl pm ps cc so ml mk tf am ac js ts zip mov java txt pdf doc docx csv xls xlsx json \
    html css yml yaml toml png jpg name id data map next new open read save run call date day email phone total style select \
    search target host home post channel stream storage services tools properties events global group author active final";

pub(super) fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// What the lists say of one word or phrase.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sense {
    pub roles: Roles,
    pub synonym: Option<&'static str>,
    pub digit: Option<u8>,
}

#[derive(Default)]
pub(super) struct Lexicon {
    /// The words of a phrase have one space between them.
    pub senses: HashMap<String, Sense>,
    /// Every start of a phrase that is shorter than the phrase.
    pub starts: HashSet<String>,
}

impl Lexicon {
    fn enter(&mut self, list: &str, mut set: impl FnMut(&mut Sense)) {
        for entry in list.split(", ").filter(|entry| !entry.is_empty()) {
            let mut phrase = String::new();
            for word in split(entry) {
                if !phrase.is_empty() {
                    self.starts.insert(phrase.clone());
                    phrase.push(' ');
                }
                phrase.push_str(&word.text);
            }
            set(self.senses.entry(phrase).or_default());
        }
    }
}

pub(super) static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| {
    let mut lexicon = Lexicon::default();
    for (roles, lists) in LISTS {
        lists.iter().for_each(|list| lexicon.enter(list, |sense| sense.roles |= roles));
    }
    for list in SYNONYMS {
        lexicon.enter(list, |sense| sense.synonym = list.split(", ").next());
    }
    for (digit, list) in (b'0'..).zip(DIGITS) {
        lexicon.enter(list, |sense| sense.digit = Some(digit));
    }
    lexicon
});

/// Every label, as it is written.
pub(super) fn labels() -> impl Iterator<Item = &'static str> {
    let lists = LISTS.iter().filter(|(roles, _)| roles & LABEL != 0).flat_map(|(_, lists)| lists);
    lists.flat_map(|list| list.split(", ")).filter(|label| !label.is_empty())
}
