"""What Python prints of a call that has a secret."""

from memwarden.answers import Question, Reason


def test_a_question_prints_its_arguments_unless_they_have_a_secret():
    def printed(code):
        args, reasons = {"query": "609317"}, (Reason(code, "query"),)
        return str(Question("s", "c", "default", "ana", "search", args, "low", reasons, "", ""))

    assert "609317" in printed("unsupported_value")
    assert "609317" not in printed("secret_leaves")
