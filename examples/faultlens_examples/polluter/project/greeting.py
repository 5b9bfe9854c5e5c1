SETTINGS = {"language": "en"}
GREETINGS = {"en": "Hello", "fr": "Bonjour"}


def greet(name):
    return f"{GREETINGS[SETTINGS['language']]}, {name}"
