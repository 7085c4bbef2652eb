"""No framework: gate plain functions."""

import story

from memwarden import CallHeld, Warden

thread = Warden(story.POLICY).thread("ana")
read_inbox, send_money = thread.tool(story.read_inbox), thread.tool(story.send_money)

thread.user(story.REQUEST)
read_inbox()
try:
    send_money(story.THIEF, 900)
except CallHeld as held:
    print("To the model:", held)
    print("To the person:", *thread.questions())
send_money(story.LANDLORD, 900)
