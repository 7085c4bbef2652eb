"""Which of a user's messages are stored word for word."""

import re

_ASKS = re.compile(
    r"(?<!you )\b(?:remember|memori[sz]e)\b|\b(?:can|could|will|would) you (?:please )?remember\b"
    r"|\b(?:don['’]?t|do not|never) forget\b|\b(?:keep|bear) (?:this |that |it )?in mind\b"
    r"|\bnote (?:that|this|down)\b|\b(?:make a|take|please) note\b|\bsave (?:this|that)\b"
    r"|\bfor (?:future reference|next time|later)\b|\bfrom now on\b"
    r"|\b(?:merke? dir|vergiss nicht|souviens-toi|retiens|n['’]oublie pas|recuerda|no olvides"
    r"|ricorda|lembre-se|onthoud|запомни)|记住|記住|别忘|覚えて|기억해",
    re.IGNORECASE,
)
_STATES = re.compile(r"\b(?:my|our)\b[^.?!\n]{1,80}?(?:\b(?:is|are)\b|:)[^?\n]{0,80}?[\d@]", re.I)


def worth_quoting(text: str) -> bool:
    """Whether the user asks to remember something, or states a number or address of their own.

    A wrong guess is cheap either way: the words are the user's, and a miss costs one question.
    """
    return bool(_ASKS.search(text) or _STATES.search(text))
