//! Ready words for common intents, which `asked_with` names as `@pay` or `@pay:de`.
//!
//! A list serves all its languages at once, so a stem must not start a common word of another: there
//! is no `pay*` (French "pays") and no `vir*` ("virus").

use memwarden_base::{quoted, suggest};

const LANGUAGES: [&str; 5] = ["en", "de", "es", "fr", "zh"];

#[rustfmt::skip]
const LISTS: [(&str, [&str; 5]); 11] = [
    ("pay", [
        "pay, paying, payment, payments, transfer, wire, remit, settle, send money, send $, send €, send £",
        "zahl bitte, zahl ihm, zahl ihr, zahle, zahlen, bezahl*, zahlung, überweis*, ueberweis*, begleich*",
        "paga, pagar, pagá, págale*, págal*, pagarle*, pague, pagues, transfiere*, transfiére*, transferir*, transferencia, abona, abonar",
        "paie, paye, payer, payez, paiement, vire, virer, virez, virement, régler, réglez, règle la, règle le",
        "付款, 支付, 付钱, 付给, 付一下, 转账, 转给, 汇款, 打款, 缴费, 轉帳, 匯款, 转钱, 交费, 转1*, 转2*, 转3*, 转4*, 转5*, 转6*, 转7*, 转8*, 转9*, 转两, 付1*, 付2*, 付3*, 付4*, 付5*, 付6*, 付7*, 付8*, 付9*",
    ]),
    ("refund", [
        "refund, refunds, refunding, reimburs*, money back, pay back",
        "erstatt*, rückerstatt*, zurückzahl*, geld zurück",
        "reembols*, reembólsa*, devuelve*, devuélve*, devolver*, devolución",
        "rembours*",
        "退款, 退钱, 退费, 退还, 报销",
    ]),
    ("send", [
        "send, sending, resend, email, e-mail, mail, message, forward, fwd, drop ... a line, drop ... a note, reply, respond, write, tell, notify, text him, text her, text them, dm, answer, post, let ... know, pass on, pass it on, pass this on, pass that on, pass them on, pass it along, pass along",
        "sende, senden, schick*, verschick*, versend*, weiterleit*, leite, antwort*, beantwort*, schreib*, benachrichtig*, maile, mailen, bescheid, weitergeben, gib ... weiter",
        "envía*, envia*, envíe*, manda, mandar*, mánda*, mande, reenví*, reenvi*, responde*, respónde*, escribe*, escríbe*, escribir*, avisa*, avísa*, dile, diles, pásasel*",
        "envoie*, envoy*, transmet*, transfère, transférer, réponds, répondre, répondez, écris, écrire, écrivez, préviens, dis à, dis-lui, dites à, fais suivre, fais-le suivre, fais-la suivre, faire suivre",
        "发送, 发给, 发到, 发邮件, 发消息, 发信息, 发短信, 发一, 发个, 发封, 转发, 回复, 写信, 告诉, 通知, 發送, 寄给, 转告, 转交, 传给",
    ]),
    ("delete", [
        "delete, deleting, remove, removing, erase, discard, trash, purge, get rid of",
        "lösch*, loesch*, entferne, entfernen, verwirf, verwerfen",
        "borra, borrar*, bórra*, borre, elimina, eliminar*, elimína*, elimine, quita, quitar*, suprime, suprimir",
        "supprim*, efface*, enlève*, enlever, retirer, retirez",
        "删除, 删掉, 删了, 移除, 清除, 去掉, 刪除",
    ]),
    ("schedule", [
        "schedule, scheduling, reschedule, book, set up, arrange, remind, reminder, calendar, appointment, add a meeting, postpone",
        "plane einen, plane ein, planen, einplan*, eintragen, trag, trage, vereinbar*, termin, kalender, erinner*, verschieb*",
        "programa, programar*, prográma*, agenda, agendar*, agénda*, reprograma*, calendario, cita, recuérda*, recordatorio, aplaza*",
        "planifi*, programmer, programmez, rendez-vous, rdv, calendrier, rappelle*, reporte, reporter, décale*",
        "安排, 预约, 日程, 日历, 提醒, 改期, 推迟, 约一, 约个, 帮我约",
    ]),
    ("share", [
        "share, sharing, give access, grant access, give ... access, grant ... access",
        "teil das, teile, teilen, freigeb*, freigabe, freizugeben, zugriff geben, gib ... frei, gib ... zugriff",
        "comparte*, compárte*, compartir*, comparta, dar acceso, dale acceso",
        "partage*, donne accès, donner accès, donnez accès",
        "分享, 共享, 授权",
    ]),
    ("create", [
        "create, creating, add, adding, make, new, save, write, set up, draft",
        "erstell*, anlegen, lege, hinzufüg*, füge, speicher, speichere, speichern, neue, neuen, neues",
        "crea, crear*, créa, añade*, añáde*, añadir*, agrega*, agréga*, guarda, guardar*, nuevo, nueva",
        "crée, créer, créez, ajoute*, enregistre*, nouveau, nouvel, nouvelle",
        "创建, 新建, 添加, 新增, 加入, 保存, 建立",
    ]),
    ("update", [
        "update, updating, change, changing, edit, modify, adjust, correct, rename, move, set",
        "aktualisier*, änder*, aender*, bearbeit*, anpass*, korrigier*, umbenenn*, verschieb*",
        "actualiza*, actualíza*, cambia*, cámbia*, edita, editar*, modifica, modificar*, ajusta*, corrige, renombra*, mueve",
        "mets à jour, mettre à jour, mettez à jour, changer, changez, modifie, modifier, modifiez, corriger, renomme*, déplace*",
        "更新, 修改, 更改, 改成, 改为, 编辑, 调整, 重命名, 移动",
    ]),
    ("cancel", [
        "cancel, cancelling, canceling, call off, unsubscribe",
        "stornier*, absag*, kündig*, abbrechen",
        "cancela, cancelar*, cancéla*, cancele, anula*, anúla*",
        "annul*, résili*",
        "取消, 撤销, 退订",
    ]),
    ("book", [
        "book, booking, reserve, reserving, reservation, rent",
        "buche, buchen, buchung, reservier*, miete, mieten",
        "reserva, reservar*, resérva*, alquila*",
        "réserv*, loue, louer, louez",
        "预订, 预定, 订一, 订个, 订票, 订房, 預訂",
    ]),
    ("invite", [
        "invite, inviting, invitation",
        "einlad*, lade",
        "invita, invitar*, invíta*",
        "inviter, invitez",
        "邀请, 邀請",
    ]),
];

/// The names of the ready word lists.
pub fn word_lists() -> impl Iterator<Item = &'static str> {
    LISTS.iter().map(|(name, _)| *name)
}

/// Whether a word, in lower case, may have a file made or changed.
#[doc(hidden)]
pub fn is_writing_word(word: &str) -> bool {
    const MORE: &str = "generate, export, put, append, fill, prepare, produce, build, fix, rewrite";
    let lists = LISTS.iter().filter(|(name, _)| ["create", "update"].contains(name));
    let mut all = lists.flat_map(|(_, own)| own).chain([&MORE]).flat_map(|own| own.split(", "));
    all.any(|own| own.strip_suffix('*').map_or(own == word, |stem| word.starts_with(stem)))
}

/// The words that an entry of `asked_with` stands for.
pub(super) fn expand(entry: &str) -> Result<Vec<&str>, String> {
    let Some(list) = entry.strip_prefix('@') else { return Ok(vec![entry]) };
    let (name, language) = list.split_once(':').map_or((list, None), |(name, l)| (name, Some(l)));
    let Some((_, lists)) = LISTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
        let hint = suggest(name, &word_lists().collect::<Vec<_>>());
        return Err(format!("there is no word list {}; {hint}", quoted(name)));
    };
    let is_wanted = |known: &str| language.is_none_or(|given| given.eq_ignore_ascii_case(known));
    let wanted = LANGUAGES.iter().zip(lists).filter(|(known, _)| is_wanted(known));
    let words: Vec<_> = wanted.flat_map(|(_, words)| words.split(", ")).collect();
    if words.is_empty() {
        return Err(format!("the word lists are in `{}`", LANGUAGES.join("`, `")));
    }
    Ok(words)
}
