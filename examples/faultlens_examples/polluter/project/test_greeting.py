from greeting import GREETINGS, greet


def test_the_name_is_used():
    assert greet("Ada").endswith("Ada")


def test_every_greeting_is_capitalized():
    assert all(text.istitle() for text in GREETINGS.values())


def test_english_is_the_default():
    assert greet("Ada") == "Hello, Ada"
