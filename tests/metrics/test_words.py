import pytest

from torchse.metrics.words import recognised, words


@pytest.mark.parametrize(
    ("typed", "score"),
    [
        ("ITS the  cat, the CAFÉ", 100),
        ("cafe\u0301 cat it’s", 60),
        ("the the the the", 40),
        ("c\xadat\0the", 40),
        ("", 0),
    ],
)
def test_words_count_once_each_whatever_their_case_order_or_punctuation(typed, score):
    assert recognised(typed, "It's the cat—the café!") == score


@pytest.mark.parametrize("mark", [*"'’‘´`′ʼ＇", ""])
def test_every_apostrophe_is_the_same(mark):
    assert words(f"I{mark}m Zoë{mark}s") == ["im", "zoës"]
    assert recognised(f"I{mark}m", "I'm") == recognised("I'm", f"I{mark}m") == 100


def test_chinese_and_japanese_are_marked_by_the_character():
    assert recognised("我爱南京", "我爱北京。") == 75
    assert words("ｶﾞｽをOKに") == ["ガ", "ス", "を", "ok", "に"]
